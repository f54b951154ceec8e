#include <ema_fs/tree/cpu/histogram/dense_layout.h>

#include <ema_fs/common/execution_context.h>

#include <algorithm>
#include <tuple>

namespace LightGBM::ema_fs {
namespace {

constexpr int kNotPackable = PackedTile::kShorts + 1;
constexpr data_size_t kRowsPerTask = 16384;
// With this many rows per thread, dividing the rows of a few full tiles among threads is faster than one tile per
// thread.
constexpr size_t kMinRowsPerThread = 32768;
constexpr double kPackCostPerWord = 0.4;

int ChooseEncoding(const BinnedData& data, const SelectedColumn& selected) {
  const uint32_t num_values = data.column(selected.column).num_values;
  if (selected.selection->coarse) return PackedTile::kNibblePairs;
  return num_values <= 1 << 8 ? PackedTile::kBytes : num_values <= 1 << 16 ? PackedTile::kShorts : kNotPackable;
}

struct ColumnRange {
  const SelectedColumn* first;
  int num_columns;
};

// Partitions `columns` into ranges of at most `max_columns`, the same number for each thread. Range boundaries are
// multiples of `alignment`, or of kBatchSize if there are enough columns.
std::vector<ColumnRange> PartitionColumns(ColumnRange columns, int max_columns, int alignment, int num_threads) {
  if (columns.num_columns >= 4 * kBatchSize * num_threads) alignment = kBatchSize;
  const int num_units = DivideRoundUp(columns.num_columns, alignment);
  const int num_ranges =
      std::min(num_units, DivideRoundUp(DivideRoundUp(num_units, max_columns / alignment), num_threads) * num_threads);
  std::vector<ColumnRange> ranges;
  for (int i = 0; i < num_ranges; ++i) {
    const auto [begin, end] = GetPartRange(num_units, i, num_ranges);
    ranges.push_back(
        {columns.first + begin * alignment, std::min(end * alignment, columns.num_columns) - begin * alignment});
  }
  return ranges;
}

}  // namespace

void DenseLayout::PrepareLayout(const ExecutionContext& execution, const BinnedData& data, const Kernels& kernels,
                                std::vector<SelectedColumn> columns, double max_copy_bytes, bool allows_row_parallelism,
                                std::vector<const Tile*>* tiles) {
  // Features that are searched in the same SIMD batch should have similar bin metadata.
  const auto get_sort_key = [&](const SelectedColumn& selected) {
    const BinMetadata& metadata = GetBinMetadata(data, *selected.selection);
    return std::tuple(ChooseEncoding(data, selected), data.column(selected.column).is_dense(), metadata.is_numerical,
                      metadata.missing_bin < 0, -metadata.num_bin, selected.column);
  };
  std::sort(columns.begin(), columns.end(),
            [&](const auto& a, const auto& b) { return get_sort_key(a) < get_sort_key(b); });

  const size_t num_rows = data.num_rows();
  std::vector<std::tuple<PackedTile::Encoding, ColumnRange, size_t>> copies;  // each with its offset in words_
  std::vector<SelectedColumn> unpacked_columns;
  size_t num_words = 0;
  for (const SelectedColumn *first = columns.data(), *end = first + columns.size(), *last; first != end; first = last) {
    const int encoding_id = ChooseEncoding(data, *first);
    last = std::find_if(first, end,
                        [&](const SelectedColumn& selected) { return ChooseEncoding(data, selected) != encoding_id; });
    if (encoding_id != kNotPackable) {
      const auto encoding = static_cast<PackedTile::Encoding>(encoding_id);
      const int columns_per_word = PackedTile::GetColumnsPerWord(encoding);
      const int64_t available_words_per_row =
          std::min<double>((max_copy_bytes / 4 - num_words) / num_rows, last - first);
      const auto num_sparse_columns = std::count_if(
          first, last, [&](const SelectedColumn& selected) { return !data.column(selected.column).is_dense(); });
      const ColumnRange packed_columns = {
          first, static_cast<int>(std::clamp<int64_t>(available_words_per_row * columns_per_word, num_sparse_columns,
                                                      last - first))};
      const bool is_row_parallel = allows_row_parallelism && encoding == PackedTile::kNibblePairs &&
                                   num_rows >= kMinRowsPerThread * execution.GetMaxThreads();
      for (const ColumnRange& range :
           PartitionColumns(packed_columns, PackedTile::GetMaxColumns(encoding), columns_per_word,
                            is_row_parallel ? 1 : execution.GetMaxThreads())) {
        copies.emplace_back(encoding, range, num_words);
        num_words += DivideRoundUp<size_t>(DivideRoundUp(range.num_columns, columns_per_word) * num_rows, 16) * 16;
      }
      first += packed_columns.num_columns;
    }
    unpacked_columns.insert(unpacked_columns.end(), first, last);
  }

  if (words_.size() < num_words) {
    packed_tiles_.clear();
    EnsureSize(&words_, words_.empty() ? num_words : num_words + num_words / 16);
  }
  packed_tiles_.resize(copies.size());
  std::vector<const PackedTile*> changed_tiles;
  for (size_t i = 0; i < copies.size(); ++i) {
    const auto& [encoding, range, offset] = copies[i];
    if (packed_tiles_[i].AssignColumns(data, kernels, encoding, range.first, range.num_columns, &words_[offset])) {
      changed_tiles.push_back(&packed_tiles_[i]);
    }
    tiles->push_back(&packed_tiles_[i]);
  }
  const int num_parts = DivideRoundUp(data.num_rows(), kRowsPerTask),
            num_changed = static_cast<int>(changed_tiles.size());
  execution.ParallelFor(num_changed * num_parts, execution.GetNumThreadsForCost(kPackCostPerWord * num_words),
                        [&](int task, int) {
                          const auto [begin, end] = GetPartRange(num_rows, task / num_changed, num_parts);
                          changed_tiles[task % num_changed]->PackRows(begin, end);
                        });

  column_tiles_.clear();
  for (const ColumnRange& range : PartitionColumns({unpacked_columns.data(), static_cast<int>(unpacked_columns.size())},
                                                   ColumnTile::kMaxColumns, 1, execution.GetMaxThreads())) {
    ColumnTile& tile = column_tiles_.emplace_back();
    for (int i = 0; i < range.num_columns; ++i) {
      tile.AppendColumn(data, range.first[i], data.column(range.first[i].column));
    }
  }
  for (const ColumnTile& tile : column_tiles_) tiles->push_back(&tile);
}

}  // namespace LightGBM::ema_fs
