#ifndef EMA_FS_TREE_COLUMN_SAMPLER_H_
#define EMA_FS_TREE_COLUMN_SAMPLER_H_

#include <LightGBM/config.h>
#include <LightGBM/tree.h>
#include <ema_fs/data/binned_data.h>

#include <vector>

namespace LightGBM::ema_fs {

// feature_fraction, feature_fraction_bynode and interaction_constraints, with LightGBM's random stream.
class ColumnSampler {
 public:
  explicit ColumnSampler(const Config& config) : config_(config), seed_(config.feature_fraction_seed), random_(seed_) {}

  // Applies a changed Config or training set. `data` must outlive the next call.
  void Configure(const BinnedData& data);

  UsableFeatureList SampleFeaturesByTree();

  // These are exempt from feature_fraction_bynode until the next Configure.
  void SetKeptFeatures(const UsableFeatureList& features) { kept_features_ = features; }

  // Returns Leaf::feature_mask for a leaf of a tree that has these features.
  std::vector<int8_t> SampleFeaturesByNode(const UsableFeatureList& features, const Tree& tree, int leaf);

 private:
  std::vector<bool> GetInteractionMask(const Tree& tree, int leaf) const;

  const Config& config_;
  const BinnedData* data_ = nullptr;
  int seed_;
  Random random_;
  UsableFeatureList kept_features_;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_COLUMN_SAMPLER_H_
