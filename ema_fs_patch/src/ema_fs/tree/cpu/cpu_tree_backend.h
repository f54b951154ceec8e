#ifndef EMA_FS_TREE_CPU_CPU_TREE_BACKEND_H_
#define EMA_FS_TREE_CPU_CPU_TREE_BACKEND_H_

#include <ema_fs/tree/cpu/gradient_quantizer.h>
#include <ema_fs/tree/cpu/histogram_pool.h>
#include <ema_fs/tree/cpu/split_finder.h>
#include <ema_fs/tree/tree_backend.h>

#include <memory>
#include <optional>
#include <vector>

namespace LightGBM::ema_fs {

// The backend whose rows and cached histograms are in host memory. Its HistogramBuilders decide where histograms are
// accumulated: on the CPU, on an OpenCL device, or over all ranks.
class CpuTreeBackend : public TreeBackend {
 public:
  CpuTreeBackend(const TreeContext& context, std::unique_ptr<HistogramBuilder> builder,
                 std::unique_ptr<HistogramBuilder> refinement_builder);

  void Configure() override;
  int EstimateNumThreads(const TreeInputs& inputs) const override;
  Root InitRoot(const TreeInputs& inputs, int max_cached_leaves) override;
  const SplitParams& split_params() const override { return params_; }
  void FindBestSplits(Span<Leaf*> leaves) override;
  void FindBestSplitsForChildren(Span<Siblings> pairs) override;
  void RecomputeBestSplits(Span<Leaf*> leaves) override;
  SplitSearchResult FindBestExactSplit(const Leaf& leaf, const std::vector<InnerFeatureIndex>& features) override;
  SplitInfo EvaluateForcedSplit(const Leaf& leaf, InnerFeatureIndex feature, double threshold) override;
  const std::vector<int>& ApplySplits(Span<Leaf*> leaves) override;
  void ReleaseHistograms(int leaf) override { pool_.ReleaseSlot(leaf); }
  const std::vector<double>& GetFeatureGains(int leaf) override;
  RowsByLeaf GetRowsByLeaf() const override { return rows_.GetRowsByLeaf(); }
  void UpdateScores(const std::vector<double>& leaf_outputs, double* scores) const override {
    rows_.UpdateScores(leaf_outputs, scores);
  }

 protected:
  // Searches `built` and `subtracted`, which may be null, over all ranks. See SplitFinder::FindBestSplits.
  virtual void SearchGlobally(Leaf* built, Leaf* subtracted, bool builds_histograms);

  // The same, on this rank's histograms only.
  void SearchLocally(const SplitParams& params, Leaf* built, Leaf* subtracted, bool builds_histograms);

  // Searches a few features on temporary histograms.
  void SearchUncached(HistogramBuilder* builder, const std::vector<SelectedFeature>& features, Leaf* leaf);

  // Copies a feature's cached histogram. Returns whether there is one and it is up to date.
  bool ReadCachedHistogram(int leaf, InnerFeatureIndex feature, HistogramEntry* bins) const;

  const TreeContext& context_;
  RowPartitioner rows_;
  std::vector<SelectedFeature> selection_;
  std::vector<SelectionIndex> selection_index_by_feature_;  // by inner index; -1 if not selected
  SplitParams params_ = {};

 private:
  // Per-leaf state that outlives the leaf's cached histograms.
  struct LeafSearchState {
    Buffer<uint8_t> splittable_masks;
    Buffer<double> gains;
  };

  Root ComputeRootStats() const;
  void PrepareLayout(const std::vector<SelectedFeature>& selection, bool records_gains);
  LeafSearchState& GetSearchState(int leaf);
  void ResetSplittableMasks(int leaf);
  int ApplySplit(int leaf, SplitInfo* split);

  std::optional<GradientQuantizer> quantizer_;
  LazyCegbPenalties lazy_cegb_;
  std::unique_ptr<HistogramBuilder> builder_, refinement_builder_;
  SplitFinder split_finder_, uncached_split_finder_;
  HistogramPool pool_;
  std::vector<LeafSearchState> search_state_by_leaf_;
  std::vector<SelectionIndex> selection_index_by_lane_;  // over all batches; empty unless gains are recorded
  int num_layout_threads_ = 0;                           // 0 if the layout is out of date

  // Scratch buffers.
  std::vector<double> feature_gains_;
  std::vector<int> right_children_;
  std::vector<SelectedFeature> refined_features_;
  Buffer<double> uncached_histograms_;
  std::vector<uint8_t> uncached_splittable_masks_;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_CPU_CPU_TREE_BACKEND_H_
