#ifndef EMA_FS_TREE_CEGB_PENALTIES_H_
#define EMA_FS_TREE_CEGB_PENALTIES_H_

#include <LightGBM/config.h>
#include <ema_fs/data/binned_data.h>
#include <ema_fs/tree/leaf.h>

#include <vector>

namespace LightGBM::ema_fs {

// cegb_penalty_split and cegb_penalty_feature_coupled. The lazy penalty depends on rows, so the backend adds it.
class CegbPenalties {
 public:
  CegbPenalties(const Config& config, const BinnedData& data) : config_(config), data_(data) {}

  // Applies and validates a changed Config.
  void Configure();

  // Whether any of the three penalties is set.
  bool is_enabled() const { return is_enabled_; }
  bool has_coupled_penalty() const { return !config_.cegb_penalty_feature_coupled.empty(); }

  // To be called before each search of a leaf.
  void ClearCachedSplits(int leaf);

  // The penalty of a leaf's best split on a feature. Thread-safe for different features.
  double ComputePenalty(const Leaf& leaf, InnerFeatureIndex feature, const SplitInfo& split);

  // Returns whether this is the first split on the feature, so that its coupled penalty no longer applies.
  bool MarkFeatureUsed(InnerFeatureIndex feature);

  // Makes the leaf's cached split on such a feature its result, if it is now the best.
  void RemoveCoupledPenalty(InnerFeatureIndex feature, Leaf* leaf) const;

 private:
  double GetCoupledPenalty(InnerFeatureIndex feature) const;

  const Config& config_;
  const BinnedData& data_;
  bool is_enabled_ = false;
  std::vector<bool> is_feature_used_;
  std::vector<std::vector<SplitInfo>> unpenalized_splits_;  // by leaf, then inner index
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_CEGB_PENALTIES_H_
