#ifndef EMA_FS_TREE_TREE_INPUTS_H_
#define EMA_FS_TREE_TREE_INPUTS_H_

#include <LightGBM/utils/json11.h>
#include <ema_fs/common/row_set.h>
#include <ema_fs/data/binned_data.h>
#include <ema_fs/screening/tree_gain_stats.h>

#include <vector>

namespace LightGBM::ema_fs {

using json11_internal_lightgbm::Json;

// A feature of a tree, and the resolution at which it is searched.
struct SelectedFeature {
  InnerFeatureIndex feature;
  const CoarseBinMapper* coarse;  // null for full resolution

  bool operator==(const SelectedFeature& other) const { return feature == other.feature && coarse == other.coarse; }
};

inline const BinMetadata& GetBinMetadata(const BinnedData& data, SelectedFeature selected) {
  return selected.coarse ? selected.coarse->metadata : data.feature(selected.feature).metadata;
}

// What one tree is grown from.
struct TreeInputs {
  RowSet bag;
  const score_t *gradients, *hessians;  // by row index
  bool is_constant_hessian;
  UsableFeatureList features;
  std::vector<SelectedFeature> selection;  // the same features
  const Json* forced_splits;               // may be null
  TreeGainStats* gain_stats;               // receives the features' gains; null if screening is off
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_TREE_INPUTS_H_
