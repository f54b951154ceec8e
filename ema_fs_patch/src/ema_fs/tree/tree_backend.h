#ifndef EMA_FS_TREE_TREE_BACKEND_H_
#define EMA_FS_TREE_TREE_BACKEND_H_

#include <ema_fs/common/span.h>
#include <ema_fs/common/split_params.h>
#include <ema_fs/tree/leaf.h>
#include <ema_fs/tree/tree_inputs.h>

#include <vector>

namespace LightGBM::ema_fs {

// Owns the rows, gradients and histograms of the tree that is being grown, and does all work that depends on their
// size.
//
// Calls take lists of leaves, so that an implementation can schedule them together. In distributed training they are
// collective, and return the same on every rank. A search stores its outcome in Leaf::result.
class TreeBackend {
 public:
  struct Root {
    Leaf leaf;
    double squared_gradient_sum_per_hessian;
  };

  // One of the two has the index of their parent.
  struct Siblings {
    Leaf *smaller, *larger;
  };

  virtual ~TreeBackend() = default;

  // Applies a changed Config.
  virtual void Configure() = 0;

  // The size of the thread pool that the tree should be grown with.
  virtual int EstimateNumThreads(const TreeInputs& inputs) const = 0;

  // Starts a tree with all rows of the bag in leaf 0. At most `max_cached_leaves` will have histograms at one time.
  virtual Root InitRoot(const TreeInputs& inputs, int max_cached_leaves) = 0;

  // Those of the current tree, with the scales of its quantized gradients.
  virtual const SplitParams& split_params() const = 0;

  // Builds the histograms of all selected features from each leaf's rows, and searches them.
  virtual void FindBestSplits(Span<Leaf*> leaves) = 0;

  // Searches new siblings. The larger one's histograms may come from subtraction.
  virtual void FindBestSplitsForChildren(Span<Siblings> pairs) = 0;

  // Searches leaves again after their monotone bounds or feature masks have changed.
  virtual void RecomputeBestSplits(Span<Leaf*> leaves) = 0;

  // Searches a few features at full resolution, without changing the leaf or its cached histograms.
  virtual SplitSearchResult FindBestExactSplit(const Leaf& leaf, const std::vector<InnerFeatureIndex>& features) = 0;

  // The split at a threshold value, on any feature. Its `feature` is negative if it has no gain.
  virtual SplitInfo EvaluateForcedSplit(const Leaf& leaf, InnerFeatureIndex feature, double threshold) = 0;

  // Partitions each leaf's rows by Leaf::result.split, and sets that split's exact row counts. The left child keeps the
  // leaf's index, and right children get consecutive new ones. Returns those, and -1 for a split that was reverted
  // because a child had no rows. The result is valid until the next call.
  virtual const std::vector<int>& ApplySplits(Span<Leaf*> leaves) = 0;

  // A hint that a leaf is not expected to be split.
  virtual void ReleaseHistograms(int leaf) = 0;

  // The gains that this rank found in the leaf's latest search, by SelectionIndex; kMinScore where it found none.
  // Available if TreeInputs::gain_stats is set, and valid until the next call.
  virtual const std::vector<double>& GetFeatureGains(int leaf) = 0;

  // These two apply to the finished tree, and to this rank's rows of the bag.
  virtual RowsByLeaf GetRowsByLeaf() const = 0;
  virtual void UpdateScores(const std::vector<double>& leaf_outputs, double* scores) const = 0;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_TREE_BACKEND_H_
