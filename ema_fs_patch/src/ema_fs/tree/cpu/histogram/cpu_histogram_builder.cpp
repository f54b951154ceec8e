#include <ema_fs/tree/cpu/histogram/cpu_histogram_builder.h>

#include <algorithm>

namespace LightGBM::ema_fs {
namespace {

// Up to this many sparse columns are cheaper to process as dense columns than with a SparseTile's lookup of each row.
constexpr size_t kMaxDensifiedColumns = 8;
// The memory that copies may use beyond upstream LightGBM's: a fraction of the Dataset's size, plus a negligible
// constant.
constexpr double kMaxMemoryOverheadFraction = 0.1;
constexpr double kMemoryAllowanceBytes = 4e6;

// Both parameters guarantee histograms that do not depend on the thread count.
bool RequiresSequentialSums(const Config& config) { return config.deterministic || config.force_col_wise; }

}  // namespace

// The size limit for copies that keeps peak memory near that of upstream LightGBM, which caches the histograms of twice
// as many leaves. Unless force_col_wise is set, upstream also makes a row-major copy, at least to benchmark it.
double CpuHistogramBuilder::ComputeMaxCopyBytes() const {
  const bool caches_fewer_leaves = config_.histogram_pool_size <= 0 && !config_.use_quantized_grad;
  const double upstream_histogram_bytes =
      caches_fewer_leaves ? 1.0 * config_.num_leaves * sizeof(HistogramEntry) * data_.num_bins() : 0;
  const double upstream_copy_bytes = std::max(data_.num_stored_bytes(), 1.0 * data_.num_rows() * data_.num_columns());
  double histogram_bytes = 0;
  for (const SelectedFeature& selected : selection_) {
    histogram_bytes +=
        (config_.num_leaves / 2 + 1.0) * sizeof(HistogramEntry) * GetBinMetadata(data_, selected).num_bin;
  }
  const double allowed_bytes = config_.force_col_wise
                                   ? upstream_histogram_bytes
                                   : std::max(upstream_histogram_bytes, upstream_copy_bytes) + kMemoryAllowanceBytes;
  return kMaxMemoryOverheadFraction * data_.num_stored_bytes() + std::max(0.0, allowed_bytes - histogram_bytes);
}

std::vector<const HistogramBlock*> CpuHistogramBuilder::PrepareLayout(const std::vector<SelectedFeature>& selection) {
  selection_ = selection;
  std::sort(selection_.begin(), selection_.end(),
            [](SelectedFeature a, SelectedFeature b) { return a.feature < b.feature; });
  std::vector<SelectedColumn> dense_columns, sparse_columns[2];  // full resolution, then coarse
  for (auto selected = selection_.begin(), next = selected; selected != selection_.end(); selected = next) {
    const int column = data_.column_index(selected->feature);
    next = std::find_if(selected, selection_.end(),
                        [&](SelectedFeature other) { return data_.column_index(other.feature) != column; });
    const bool is_sparse = config_.force_col_wise ? !data_.column(column).is_dense() : data_.is_sparse(column);
    (is_sparse ? sparse_columns[selected->coarse != nullptr] : dense_columns)
        .push_back({column, &*selected, static_cast<int>(next - selected)});
  }
  for (auto& columns : sparse_columns) {
    if (columns.size() > kMaxDensifiedColumns || config_.force_col_wise) continue;
    const auto first_densified = std::stable_partition(
        columns.begin(), columns.end(),
        [&](const SelectedColumn& selected_column) { return data_.column(selected_column.column).bits > 16; });
    dense_columns.insert(dense_columns.end(), first_densified, columns.end());
    columns.erase(first_densified, columns.end());
  }

  std::vector<SparseTile::Source> candidate_sources[2];
  const bool has_coarse =
      std::any_of(selection.begin(), selection.end(), [](SelectedFeature selected) { return selected.coarse; });
  for (InnerFeatureIndex feature(0);
       feature < data_.num_features() && !(sparse_columns[0].empty() && sparse_columns[1].empty()); ++feature) {
    const int column = data_.column_index(feature);
    if (data_.column(column).is_dense() ||
        (feature > 0 && data_.column_index(InnerFeatureIndex(feature - 1)) == column)) {
      continue;
    }
    const bool is_coarse = has_coarse && data_.CanCoarsen(feature);
    candidate_sources[is_coarse].push_back({column, is_coarse ? &data_.GetCoarseBinMapper(feature) : nullptr});
  }

  tiles_.clear();
  dense_layout_.PrepareLayout(execution_, data_, kernels_, std::move(dense_columns), ComputeMaxCopyBytes(),
                              !RequiresSequentialSums(config_), &tiles_);
  full_resolution_sparse_layout_.PrepareLayout(execution_, data_, sparse_columns[0], candidate_sources[0], &tiles_);
  coarse_sparse_layout_.PrepareLayout(execution_, data_, sparse_columns[1], candidate_sources[1], &tiles_);
  return {tiles_.begin(), tiles_.end()};
}

void CpuHistogramBuilder::BuildHistograms(const RowPartitioner& rows, int leaf, const BlockFilter& is_required,
                                          const HistogramCallback& callback) {
  scheduler_.BuildHistograms(execution_, tiles_, rows, leaf, RequiresSequentialSums(config_), is_required, callback);
}

std::vector<const HistogramBlock*> RefinementHistogramBuilder::PrepareLayout(
    const std::vector<SelectedFeature>& selection) {
  tile_.Clear();
  columns_.clear();
  for (const SelectedFeature& selected : selection) {
    const DenseColumn& column = columns_.emplace_back(context_.dense_columns.GetDenseColumn(selected.feature));
    tile_.AppendColumn(context_.data, {context_.data.column_index(selected.feature), &selected, 1}, column.view);
  }
  return {&tile_};
}

void RefinementHistogramBuilder::BuildHistograms(const RowPartitioner& rows, int leaf, const BlockFilter& is_required,
                                                 const HistogramCallback& callback) {
  scheduler_.BuildHistograms(context_.execution, tiles_, rows, leaf, context_.config.deterministic, is_required,
                             callback);
}

}  // namespace LightGBM::ema_fs
