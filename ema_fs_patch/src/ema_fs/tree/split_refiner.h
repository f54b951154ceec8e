#ifndef EMA_FS_TREE_SPLIT_REFINER_H_
#define EMA_FS_TREE_SPLIT_REFINER_H_

#include <ema_fs/screening/screener.h>
#include <ema_fs/tree/tree_backend.h>
#include <ema_fs/tree/tree_context.h>

#include <vector>

namespace LightGBM::ema_fs {

// The coarse-to-fine split search of the automatic mode; see "Two resolutions" in docs/screening.md. It decides which
// features are searched on coarse bins, which candidates are refined, and when coarse histograms are too imprecise.
class SplitRefiner {
 public:
  SplitRefiner(const TreeContext& context, TreeBackend* backend) : context_(context), backend_(*backend) {}

  // Chooses the resolution of a tree's features, and records it in `screener`. If that is null, all get full
  // resolution.
  std::vector<SelectedFeature> SelectFeatureResolutions(const UsableFeatureList& features, Screener* screener);

  void BeginTree(const TreeInputs& inputs);

  // Replaces the leaf's coarse candidates by their best exact split.
  void RefineSplitCandidates(Leaf* leaf);

  // To be called after the search of the root, for which `larger` is null, and of each pair of siblings.
  void RebuildHistogramIfImprecise(Leaf* smaller, Leaf* larger);

 private:
  // The magnitudes of the sums from which a leaf's histograms were subtracted.
  struct SumScales {
    double squared_gradient = 0, hessian = 0;
  };

  bool AllowsCoarseBins() const;
  void FindIneligibleFeatures();
  double EstimateSquaredGradient(const Leaf& leaf) const;
  SumScales ComputeSumScales(const Leaf& leaf) const;

  const TreeContext& context_;
  TreeBackend& backend_;
  std::vector<double> is_ineligible_;  // by usable index, over all ranks; computed on first use

  TreeGainStats* gain_stats_ = nullptr;
  std::vector<bool> is_coarse_;  // by inner index; empty if the tree has no coarse feature
  std::vector<SumScales> scales_by_leaf_;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_SPLIT_REFINER_H_
