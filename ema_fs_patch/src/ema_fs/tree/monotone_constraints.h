#ifndef EMA_FS_TREE_MONOTONE_CONSTRAINTS_H_
#define EMA_FS_TREE_MONOTONE_CONSTRAINTS_H_

#include <LightGBM/config.h>
#include <LightGBM/tree.h>
#include <ema_fs/data/binned_data.h>
#include <treelearner/split_info.hpp>

#include <memory>
#include <utility>
#include <vector>

namespace LightGBM {

class LeafConstraintsBase;

namespace ema_fs {

// The bounds that monotone constraints impose on leaf outputs. Wraps LightGBM's LeafConstraintsBase. Every method is a
// no-op if there are no constraints.
class MonotoneConstraints {
 public:
  MonotoneConstraints(const Config& config, const BinnedData& data);
  ~MonotoneConstraints();

  // Applies a changed Config.
  void Configure();
  void BeginTree(const Tree* tree);

  // Whether a split can change the bounds of other leaves, and whether bounds depend on the threshold.
  bool affects_other_leaves() const { return affects_other_leaves_; }
  bool depends_on_threshold() const { return depends_on_threshold_; }

  int8_t direction(RealFeatureIndex real_feature) const {
    return constraints_ ? config_.monotone_constraints[real_feature] : 0;
  }

  // The minimum and maximum output of a leaf's children. If depends_on_threshold(), valid for categorical features
  // only.
  std::pair<double, double> GetOutputBounds(int leaf, InnerFeatureIndex feature) const;

  // Fills one lane of BatchLimits::bounds, for the first `num_thresholds`. Thread-safe for different features.
  void FillBounds(int leaf, InnerFeatureIndex feature, int num_thresholds, double* lane_bounds) const;

  // The factor by which monotone_penalty lowers a constrained feature's gain.
  double GetGainPenalty(int leaf) const;

  // Clamps the outputs of a forced split to the bounds. If they violate the feature's direction, both are first
  // replaced by their weighted mean.
  void ConstrainForcedSplit(int leaf, InnerFeatureIndex feature, SplitInfo* split) const;

  void RecordGain(int leaf, double gain);
  void BeforeSplit(int leaf, int right, const SplitInfo& split);
  // Returns the other leaves whose bounds changed.
  std::vector<int> AfterSplit(int leaf, int right, InnerFeatureIndex feature, const SplitInfo& split);

 private:
  const Config& config_;
  const BinnedData& data_;
  std::unique_ptr<LeafConstraintsBase> constraints_;
  bool affects_other_leaves_ = false, depends_on_threshold_ = false;
  std::vector<SplitInfo> best_split_by_leaf_;  // only gains are set; LightGBM skips unsplittable leaves
};

}  // namespace ema_fs
}  // namespace LightGBM

#endif  // EMA_FS_TREE_MONOTONE_CONSTRAINTS_H_
