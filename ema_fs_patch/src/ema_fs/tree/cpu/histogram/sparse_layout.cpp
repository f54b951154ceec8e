#include <ema_fs/tree/cpu/histogram/sparse_layout.h>

#include <ema_fs/common/execution_context.h>

#include <algorithm>

namespace LightGBM::ema_fs {
namespace {

// The maximum ratio of stored to selected non-zeros. Above it, refilling the tiles is cheaper.
constexpr double kMaxNonZeroRatio = 3;
// Each tile has a fixed cost per row, which about this many non-zeros per row amortize.
constexpr double kMinNonZerosPerRow = 6;
// A tile's histograms should fit in the L2 cache, and its offsets must fit in 32 bits.
constexpr double kMaxEntriesPerTile = 32768;
constexpr double kMaxNonZerosPerTile = 1 << 30;

}  // namespace

void SparseLayout::FillTiles(const ExecutionContext& execution, const BinnedData& data,
                             const std::vector<SparseTile::Source>& sources) {
  is_cached_.assign(data.num_columns(), false);
  cached_density_ = 0;
  double num_entries = 0;
  for (const auto& source : sources) {
    is_cached_[source.column] = true;
    cached_density_ += data.density(source.column);
    num_entries += SparseTile::GetNumHistogramEntries(data, source);
  }
  const int num_threads = execution.GetMaxThreads();
  const int min_tiles = 1 + static_cast<int>(cached_density_ * data.num_rows() / kMaxNonZerosPerTile);
  const int max_amortized_tiles = static_cast<int>(cached_density_ / kMinNonZerosPerRow);
  const int num_partitions = std::max(
      min_tiles,
      std::min(max_amortized_tiles,
               DivideRoundUp(1 + static_cast<int>(num_entries / kMaxEntriesPerTile), num_threads) * num_threads));

  // A tile's cost depends on its non-zeros in large leaves, and on its histogram size in small ones. Round-robin
  // assignment balances both.
  std::vector<std::vector<SparseTile::Source>> partitions(std::min<size_t>(num_partitions, sources.size()));
  std::vector<SparseTile::Source> by_density = sources;
  std::stable_sort(by_density.begin(), by_density.end(),
                   [&](const auto& a, const auto& b) { return data.density(a.column) > data.density(b.column); });
  for (size_t i = 0; i < by_density.size(); ++i) partitions[i % partitions.size()].push_back(by_density[i]);
  tiles_.resize(partitions.size());
  // With at least one tile per thread, CopyColumns runs serially within its task.
  const int num_tiles = static_cast<int>(tiles_.size());
  execution.ParallelFor(num_tiles, num_tiles >= num_threads ? num_threads : 1,
                        [&](int i, int) { tiles_[i].CopyColumns(execution, data, std::move(partitions[i])); });
}

void SparseLayout::PrepareLayout(const ExecutionContext& execution, const BinnedData& data,
                                 const std::vector<SelectedColumn>& columns,
                                 const std::vector<SparseTile::Source>& candidate_sources,
                                 std::vector<const Tile*>* tiles) {
  if (columns.empty()) return;
  std::vector<const SelectedColumn*> selected_by_column(data.num_columns());
  double selected_density = 0;
  bool are_all_cached = !is_cached_.empty();
  for (const SelectedColumn& column : columns) {
    selected_by_column[column.column] = &column;
    selected_density += data.density(column.column);
    are_all_cached = are_all_cached && is_cached_[column.column];
  }
  if (!are_all_cached || cached_density_ > 2 * kMaxNonZeroRatio * selected_density) {
    std::vector<SparseTile::Source> sources;
    double total_density = selected_density;
    for (const auto& source : candidate_sources) {
      if (selected_by_column[source.column]) continue;
      sources.push_back(source);
      total_density += data.density(source.column);
    }
    if (total_density > kMaxNonZeroRatio * selected_density) sources.clear();
    for (const SelectedColumn& column : columns) sources.push_back({column.column, column.selection->coarse});
    FillTiles(execution, data, sources);
  }
  for (SparseTile& tile : tiles_) {
    tile.slots.clear();
    for (const auto& source : tile.sources()) {
      if (selected_by_column[source.column]) {
        AppendColumnSlots(data, *selected_by_column[source.column], source.offset, &tile);
      }
    }
    tiles->push_back(&tile);
  }
}

}  // namespace LightGBM::ema_fs
