#include <ema_fs/tree/cpu/histogram/sparse_tile.h>

#include <ema_fs/common/execution_context.h>
#include <ema_fs/common/pipelined_loop.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>

namespace LightGBM::ema_fs {
namespace {

constexpr double kCostPerRow = 3;
constexpr double kCostPerEntry = 0.5;
// Rows are filled in blocks of about this many entries, so that the scattered writes stay in cache.
constexpr double kBlockEntries = 1 << 15;
// A lower bound on the block size, because every block advances the cursor of every column.
constexpr double kMinBlockEntriesPerColumn = 32;

// A row's entries are copied in chunks of this size, so entries_ is padded by as many.
constexpr int kChunkSize = 16;

// A loop over each row's entries would end in a branch misprediction, which costs as much as ten updates. So the
// entries are first concatenated in fixed-size chunks, each of which overwrites the unused tail of the previous one.
template <typename Entry>
void AccumulateSpan(const uint32_t* row_starts, const Entry* entries, RowSpan span,
                    HistogramEntry* __restrict histograms) {
  constexpr int kMaxChunks = 64;
  Entry bin_indices[kMaxChunks * kChunkSize];
  uint8_t chunk_indices[kMaxChunks * kChunkSize];
  HistogramEntry pairs[kMaxChunks];
  size_t num_chunks = 0, num_buffered = 0;
  const auto flush_chunks = [&] {
    RunPipelinedLoop(
        num_buffered, [&](size_t i) { return bin_indices[i]; },
        [&](size_t i, size_t bin_index) { histograms[bin_index] += pairs[chunk_indices[i]]; });
    num_chunks = num_buffered = 0;
  };
  const auto get_entry_range = [=](const Row& row) {
    return std::pair<size_t, size_t>(PreventReordering(row_starts[row.index]),
                                     PreventReordering(row_starts[row.index + 1]));
  };
  auto next_range = get_entry_range(*span.first);
  for (const Row& row : span) {
    auto [next_offset, end] = std::exchange(next_range, get_entry_range((&row)[1]));
    __builtin_prefetch(row_starts + (&row)[kPrefetchRows].index);
    const uint32_t* prefetched_range = row_starts + (&row)[kPrefetchRows / 2].index;
    __builtin_prefetch(entries + prefetched_range[0]);
    __builtin_prefetch(entries + prefetched_range[1]);
    const HistogramEntry pair = WidenGradientPair(row);
    do {
      std::memcpy(bin_indices + num_buffered, entries + next_offset, kChunkSize * sizeof(Entry));
      std::memset(chunk_indices + num_buffered, static_cast<int>(num_chunks), kChunkSize);
      pairs[num_chunks] = pair;
      num_buffered += std::min<size_t>(end - next_offset, kChunkSize);
      if (++num_chunks == kMaxChunks) flush_chunks();
    } while ((next_offset += kChunkSize) < end);
  }
  flush_chunks();
}

// For each block of the rows [begin, end) and each source, calls make_visitor(source, first row of the block), and
// calls the result with (row offset in the block, value) for each non-zero.
template <typename VisitorFactory>
void ForEachNonZero(const BinnedData& data, const std::vector<SparseTile::Source>& sources, data_size_t begin,
                    data_size_t end, data_size_t block_rows, VisitorFactory make_visitor) {
  std::vector<ColumnCursor> cursors;
  cursors.reserve(sources.size());
  for (const auto& source : sources) cursors.emplace_back(data.column(source.column), begin);
  for (data_size_t count; begin < end; begin += count) {
    count = std::min(block_rows, end - begin);
    for (size_t i = 0; i < sources.size(); ++i) cursors[i].ForEachNonZero(count, make_visitor(sources[i], begin));
  }
}

}  // namespace

// On entry, row_starts_[row + 1] is the number of entries of `row`. On return, it is the offset of the next row.
template <typename Entry>
void SparseTile::ScatterEntries(const BinnedData& data, data_size_t begin, data_size_t end, uint32_t start,
                                data_size_t block_rows) {
  uint32_t* next_offset = row_starts_.data() + 1;
  auto* entries = reinterpret_cast<Entry*>(entries_.data());
  for (data_size_t row = begin; row < end; ++row) start += std::exchange(next_offset[row], start);
  ForEachNonZero(data, sources_, begin, end, block_rows, [=](const Source& source, data_size_t first_row) {
    const uint8_t* coarse_bin_by_value = source.coarse ? source.coarse->coarse_bin_by_value.data() : nullptr;
    return [=, offset = source.offset](data_size_t row, uint32_t value) {
      entries[next_offset[first_row + row]++] =
          static_cast<Entry>(offset + (coarse_bin_by_value ? coarse_bin_by_value[value] : value));
    };
  });
}

// A counting sort by row.
void SparseTile::CopyColumns(const ExecutionContext& execution, const BinnedData& data, std::vector<Source> sources) {
  sources_ = std::move(sources);
  size = 0;
  double non_zeros_per_row = 0;
  for (Source& source : sources_) {
    source.offset = std::exchange(size, size + GetNumHistogramEntries(data, source));
    non_zeros_per_row += data.density(source.column);
  }
  const data_size_t num_rows = data.num_rows();
  const double block_entries = std::max(kBlockEntries, kMinBlockEntriesPerColumn * sources_.size());
  const auto block_rows =
      static_cast<data_size_t>(std::clamp<double>(block_entries / (non_zeros_per_row + 1), 1, num_rows));
  uint32_t* counts = EnsureSize(&row_starts_, num_rows + size_t{1}) + 1;
  counts[-1] = 0;

  const int num_parts = execution.GetNumThreadsForCost((1 + non_zeros_per_row) * num_rows);
  std::vector<uint64_t> part_offsets(num_parts + 1);
  execution.ParallelFor(num_parts, num_parts, [&](int part, int) {
    const auto [begin, end] = GetPartRange(num_rows, part, num_parts);
    std::fill(counts + begin, counts + end, 0);
    ForEachNonZero(data, sources_, begin, end, block_rows, [=](const Source&, data_size_t first_row) {
      return [=](data_size_t row, uint32_t) { ++counts[first_row + row]; };
    });
    part_offsets[part + 1] = std::accumulate(counts + begin, counts + end, uint64_t{0});
  });
  std::partial_sum(part_offsets.begin(), part_offsets.end(), part_offsets.begin());
  CHECK_LE(part_offsets.back(), std::numeric_limits<uint32_t>::max());
  const size_t num_bytes = (part_offsets.back() + kChunkSize) * (has_short_entries() ? 2 : 4);
  // Extra capacity, because the size of the selection varies slightly between trees.
  if (entries_.size() < num_bytes) EnsureSize(&entries_, entries_.empty() ? num_bytes : num_bytes + num_bytes / 8);
  execution.ParallelFor(num_parts, num_parts, [&](int part, int) {
    const auto [begin, end] = GetPartRange(num_rows, part, num_parts);
    const auto scatter =
        has_short_entries() ? &SparseTile::ScatterEntries<uint16_t> : &SparseTile::ScatterEntries<uint32_t>;
    (this->*scatter)(data, begin, end, static_cast<uint32_t>(part_offsets[part]), block_rows);
  });
  cost_per_row = kCostPerRow + kCostPerEntry * non_zeros_per_row;
}

void SparseTile::AccumulateHistograms(LeafShardRange shards, HistogramEntry* histograms) const {
  std::fill_n(histograms, size, HistogramEntry{});
  shards.ForEachSpan([&](RowSpan span) {
    if (has_short_entries()) {
      return AccumulateSpan(row_starts_.data(), reinterpret_cast<const uint16_t*>(entries_.data()), span, histograms);
    }
    AccumulateSpan(row_starts_.data(), reinterpret_cast<const uint32_t*>(entries_.data()), span, histograms);
  });
}

}  // namespace LightGBM::ema_fs
