#ifndef EMA_FS_TREE_CPU_LAZY_CEGB_PENALTIES_H_
#define EMA_FS_TREE_CPU_LAZY_CEGB_PENALTIES_H_

#include <LightGBM/config.h>
#include <ema_fs/data/binned_data.h>
#include <ema_fs/tree/cpu/row_partitioner.h>

#include <vector>

namespace LightGBM::ema_fs {

// cegb_penalty_feature_lazy: a penalty for each row that passes a split on a feature for the first time.
class LazyCegbPenalties {
 public:
  LazyCegbPenalties(const Config& config, const BinnedData& data, const RowPartitioner& rows)
      : config_(config), data_(data), rows_(rows) {}

  // Thread-safe.
  double ComputePenalty(int leaf, InnerFeatureIndex feature) const;

  void MarkRowsUsed(int leaf, InnerFeatureIndex feature);

 private:
  const Config& config_;
  const BinnedData& data_;
  const RowPartitioner& rows_;
  std::vector<std::vector<bool>> is_row_used_;  // by inner index, then row; allocated on first use
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_CPU_LAZY_CEGB_PENALTIES_H_
