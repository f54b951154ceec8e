#ifndef EMA_FS_TREE_CPU_SPLIT_FINDER_H_
#define EMA_FS_TREE_CPU_SPLIT_FINDER_H_

#include <LightGBM/utils/random.h>
#include <ema_fs/tree/cegb_penalties.h>
#include <ema_fs/tree/cpu/categorical_split_finder.h>
#include <ema_fs/tree/cpu/feature_batches.h>
#include <ema_fs/tree/cpu/lazy_cegb_penalties.h>
#include <ema_fs/tree/leaf.h>
#include <ema_fs/tree/monotone_constraints.h>
#include <ema_fs/tree/tree_context.h>

#include <vector>

namespace LightGBM::ema_fs {

// One leaf to search, and its state between searches.
struct SearchRequest {
  Leaf* leaf;                 // Leaf::result is overwritten
  double* leaf_histograms;    // FeatureBatches::num_doubles_per_leaf() elements
  uint8_t* splittable_masks;  // by batch: the lanes to search; unsplittable lanes are cleared
  double* gains;              // receives the gain of each lane of each batch, or kMinScore; may be null
};

// Finds the best splits of a leaf, or of two siblings. Each HistogramBlock is stored, subtracted and scanned by the
// thread that built it, while it is in that core's cache.
class SplitFinder {
 public:
  SplitFinder(const TreeContext& context, const RowPartitioner& rows, const LazyCegbPenalties& lazy_cegb)
      : context_(context), rows_(rows), lazy_cegb_(lazy_cegb) {}

  // Applies a changed Config.
  void Configure();

  void PrepareLayout(const std::vector<const HistogramBlock*>& blocks) {
    batches_.PrepareLayout(context_.data, context_.monotone, blocks);
  }
  const FeatureBatches& batches() const { return batches_; }

  // Searches `built` on histograms from `builder`, or on its cached histograms if `builder` is null. `subtracted` may
  // be null. Otherwise it must have the parent's histograms, and the same splittable_masks as `built`.
  void FindBestSplits(const SplitParams& params, HistogramBuilder* builder, const SearchRequest& built,
                      const SearchRequest* subtracted);

 private:
  struct alignas(64) ThreadState {
    SplitSearchResult results[2];
    CategoricalSplitFinder categorical_finder;
    std::vector<double> bounds = {};
  };

  struct SearchTarget : SearchRequest {
    LeafSums sums;
    double monotone_penalty;
  };

  void FindBestNumericalSplits(int batch_index, const SearchTarget& target, const void* prefetch_address,
                               ThreadState* thread_state, SplitSearchResult* result);
  void FindBestCategoricalSplit(int batch_index, const SearchTarget& target, ThreadState* thread_state,
                                SplitSearchResult* result);

  // These apply feature_contri and the CEGB and monotone penalties to a split's gain before it is compared.
  double GetFeatureContribution(RealFeatureIndex real_feature) const;
  void SubmitSplit(const SearchTarget& target, int batch_index, int lane, SplitInfo split, SplitSearchResult* result);

  const TreeContext& context_;
  const RowPartitioner& rows_;
  const LazyCegbPenalties& lazy_cegb_;
  FeatureBatches batches_;
  std::vector<ThreadState> thread_states_;
  std::vector<Random> random_by_feature_;  // empty unless extra_trees is set
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_CPU_SPLIT_FINDER_H_
