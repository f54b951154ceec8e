#ifndef EMA_FS_TREE_CPU_HISTOGRAM_CPU_HISTOGRAM_BUILDER_H_
#define EMA_FS_TREE_CPU_HISTOGRAM_CPU_HISTOGRAM_BUILDER_H_

#include <LightGBM/config.h>
#include <ema_fs/tree/cpu/histogram/dense_layout.h>
#include <ema_fs/tree/cpu/histogram/histogram_builder.h>
#include <ema_fs/tree/cpu/histogram/sparse_layout.h>
#include <ema_fs/tree/tree_context.h>

#include <vector>

namespace LightGBM::ema_fs {

// Arranges a tree's selected features in tiles; the other features cost nothing. The layout depends on the data, the
// parameters and the thread count, never on timing.
class CpuHistogramBuilder : public HistogramBuilder {
 public:
  explicit CpuHistogramBuilder(const TreeContext& context)
      : config_(context.config), data_(context.data), execution_(context.execution), kernels_(context.kernels) {}

  std::vector<const HistogramBlock*> PrepareLayout(const std::vector<SelectedFeature>& selection) override;
  void BuildHistograms(const RowPartitioner& rows, int leaf, const BlockFilter& is_required,
                       const HistogramCallback& callback) override;

 private:
  double ComputeMaxCopyBytes() const;

  const Config& config_;
  const BinnedData& data_;
  const ExecutionContext& execution_;
  const Kernels& kernels_;
  std::vector<SelectedFeature> selection_;
  DenseLayout dense_layout_;
  SparseLayout full_resolution_sparse_layout_, coarse_sparse_layout_;
  std::vector<const Tile*> tiles_;
  TileScheduler scheduler_;
};

// Builds the full-resolution histograms of a few features for one leaf, without preparing a copy of the data.
class RefinementHistogramBuilder : public HistogramBuilder {
 public:
  explicit RefinementHistogramBuilder(const TreeContext& context) : context_(context) {}

  std::vector<const HistogramBlock*> PrepareLayout(const std::vector<SelectedFeature>& selection) override;
  void BuildHistograms(const RowPartitioner& rows, int leaf, const BlockFilter& is_required,
                       const HistogramCallback& callback) override;

 private:
  const TreeContext& context_;
  std::vector<DenseColumn> columns_;  // owns the columns that tile_ reads
  ColumnTile tile_;
  const std::vector<const Tile*> tiles_ = {&tile_};
  TileScheduler scheduler_;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_CPU_HISTOGRAM_CPU_HISTOGRAM_BUILDER_H_
