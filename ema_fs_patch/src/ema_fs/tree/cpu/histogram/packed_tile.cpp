#include <ema_fs/tree/cpu/histogram/packed_tile.h>

#include <ema_fs/common/execution_context.h>
#include <ema_fs/common/pipelined_loop.h>

#include <algorithm>
#include <utility>

namespace LightGBM::ema_fs {
namespace {

constexpr double kCostPerField = 0.35;
// Greater than 256, so that the low bins of different columns do not map to the same cache sets.
constexpr size_t kEntriesPerByteColumn = 272;
// kNibblePairs accumulates in float32, and flushes to float64 after this many rows.
constexpr data_size_t kRowsPerFlush = 16384;
constexpr int kMaxPairs = PackedTile::GetMaxColumns(PackedTile::kNibblePairs) / 2;
// kBytes accumulates kPipelineBatchSize columns at a time, whose histograms about fill the L1 cache, over this many
// rows.
constexpr data_size_t kRowsPerPass = 4096;

// Field i of a row adds the row's gradient and hessian to the entry at i * stride + its value. Inlining would cause
// register spills, and an update would take more than five instructions.
template <int kNumFields, int kWordsPerRow, typename Field, typename Entry, typename Stride>
[[gnu::noinline]] void AccumulateSpan(const Field* packed_rows, RowSpan span, Stride stride, Entry* histograms) {
  constexpr bool kIsDouble = std::is_same_v<Entry, HistogramEntry>;
  constexpr size_t kAddressScale = kIsDouble ? 1 : sizeof(Entry);  // a scale that an addressing mode supports
  const auto get_fields = [=](const Row& row) { return packed_rows + row.index * (4 * kWordsPerRow / sizeof(Field)); };
  const auto prefetch_row = [&](const Row& row) {
    __builtin_prefetch(get_fields(row));
    if (kWordsPerRow & (kWordsPerRow - 1)) __builtin_prefetch(get_fields(row) + kNumFields - 1);
  };
  std::for_each(span.first, span.first + std::min(span.count, kPrefetchRows), prefetch_row);
  const Field* next_fields = get_fields(*span.first);
  for (const Row& row : span) {
    prefetch_row((&row)[kPrefetchRows]);
    const Field* fields = std::exchange(next_fields, get_fields((&row)[1]));
    Entry pair;
    if constexpr (!kIsDouble) pair = GetGradientPair(row);
    if constexpr (kIsDouble) pair = WidenGradientPair(row);
#pragma GCC unroll 2
    for (int first = 0; first < kNumFields; first += kPipelineBatchSize) {
      const int count = std::min(kPipelineBatchSize, kNumFields - first);
      size_t bin_offsets[kPipelineBatchSize];
#pragma GCC unroll 8
      for (int i = 0; i < count; ++i) {
        bin_offsets[i] = PreventReordering(fields[first + i] * (sizeof(Entry) / kAddressScale));
      }
#pragma GCC unroll 8
      for (int i = 0; i < count; ++i) {
        *reinterpret_cast<Entry*>(reinterpret_cast<char*>(histograms + (first + i) * stride) +
                                  kAddressScale * bin_offsets[i]) += pair;
      }
    }
  }
}

template <int kNumFields>
void AccumulateBytes(const uint8_t* packed_rows, RowSpan span, HistogramEntry* histograms) {
  constexpr int kWordsPerRow = DivideRoundUp(kNumFields, 4),
                kFirstPassFields = kNumFields > kPipelineBatchSize ? DivideRoundUp(kNumFields, 2) : kNumFields;
  constexpr std::integral_constant<int, kEntriesPerByteColumn> kStride;
  for (data_size_t row_offset = 0; row_offset < span.count; row_offset += kRowsPerPass) {
    const RowSpan rows = {span.first + row_offset, std::min(kRowsPerPass, span.count - row_offset)};
    AccumulateSpan<kFirstPassFields, kWordsPerRow>(packed_rows, rows, kStride, histograms);
    if constexpr (kNumFields > kFirstPassFields) {
      AccumulateSpan<kNumFields - kFirstPassFields, kWordsPerRow>(packed_rows + kFirstPassFields, rows, kStride,
                                                                  histograms + kFirstPassFields * kStride);
    }
  }
}

}  // namespace

bool PackedTile::AssignColumns(const BinnedData& data, const Kernels& kernels, Encoding encoding,
                               const SelectedColumn* columns, int num_columns, uint32_t* words) {
  std::vector<Source> sources;
  entries_per_column_ = encoding == kNibblePairs ? kCoarseBins : kEntriesPerByteColumn;
  for (int i = 0; i < num_columns; ++i) {
    sources.push_back({&data.column(columns[i].column), columns[i].selection->coarse});
    if (encoding == kShorts) {
      entries_per_column_ = std::max<size_t>(entries_per_column_, sources.back().column->num_values);
    }
  }
  slots.clear();
  size = max_num_bins = 0;
  for (int i = 0; i < num_columns; ++i) AppendColumnSlots(data, columns[i], i * entries_per_column_, this);
  if (encoding == kNibblePairs) size = DivideRoundUp(num_columns, 2) * 2 * kCoarseBins;
  cost_per_row = kCostPerField * (encoding == kNibblePairs ? DivideRoundUp(num_columns, 2) : num_columns);

  const bool needs_packing = sources != sources_ || words != words_;
  kernels_ = &kernels;
  encoding_ = encoding;
  sources_ = std::move(sources);
  words_ = words;
  return needs_packing;
}

void PackedTile::PackRows(data_size_t begin, data_size_t end) const {
  constexpr int kRowsPerChunk = 1024;
  const int num_columns = static_cast<int>(sources_.size()),
            words_per_row = DivideRoundUp(num_columns, GetColumnsPerWord(encoding_));
  std::vector<ColumnCursor> cursors;
  for (const Source& source : sources_) cursors.emplace_back(*source.column, begin);
  alignas(64) uint8_t bytes[kMaxPairs][kRowsPerChunk], high_nibbles[kRowsPerChunk];
  alignas(64) uint16_t shorts[GetMaxColumns(kShorts)][kRowsPerChunk];
  const void* fields[kMaxPairs];
  for (int count; begin < end; begin += count) {
    count = std::min(kRowsPerChunk, end - begin);
    const auto read_coarse_bins = [&](int i, uint8_t* output) {
      const CoarseBinMapper& coarse = *sources_[i].coarse;
      if (sources_[i].column->bits > 8) {
        return cursors[i].ConvertValues(
            count, output, [map = coarse.coarse_bin_by_value.data()](uint32_t value) { return map[value]; });
      }
      kernels_->coarsen_bins(coarse.byte_mapper, cursors[i].ReadValues(count, output), count, output);
    };
    int field = 0;
    for (int i = 0; i < num_columns; ++i, ++field) {
      if (encoding_ == kBytes) fields[field] = cursors[i].ReadValues(count, bytes[field]);
      if (encoding_ == kShorts) fields[field] = cursors[i].ReadValues(count, shorts[field]);
      if (encoding_ != kNibblePairs) continue;
      fields[field] = bytes[field];
      read_coarse_bins(i, bytes[field]);
      if (++i == num_columns) continue;
      read_coarse_bins(i, high_nibbles);
      for (int row = 0; row < count; ++row) bytes[field][row] |= static_cast<uint8_t>(high_nibbles[row] << 4);
    }
    std::fill(fields + field, std::end(fields), fields[0]);
    kernels_->interleave_columns(fields, encoding_ == kShorts ? 16 : 8, words_per_row, count,
                                 words_ + static_cast<size_t>(words_per_row) * begin);
  }
}

void PackedTile::AccumulatePairs(LeafShardRange shards, HistogramEntry* histograms) const {
  constexpr int kEntriesPerPair = kCoarseBins * kCoarseBins;
  const int num_pairs = DivideRoundUp(static_cast<int>(sources_.size()), 2);
  alignas(64) FloatHistogramEntry joint_histograms[kMaxPairs * kEntriesPerPair];
  std::fill_n(joint_histograms, num_pairs * kEntriesPerPair, FloatHistogramEntry{});
  data_size_t num_pending_rows = 0;
  DispatchConstant<kMaxPairs>(num_pairs, [&](auto num_fields) {
    shards.ForEachSpan([&](RowSpan span) {
      for (data_size_t row_offset = 0, count; row_offset < span.count; row_offset += count, num_pending_rows += count) {
        if (num_pending_rows == kRowsPerFlush) {
          kernels_->add_marginal_histograms(joint_histograms, num_pairs, histograms);
          std::fill_n(joint_histograms, num_pairs * kEntriesPerPair, FloatHistogramEntry{});
          num_pending_rows = 0;
        }
        count = std::min(span.count - row_offset, kRowsPerFlush - num_pending_rows);
        AccumulateSpan<num_fields(), DivideRoundUp(num_fields(), 4)>(
            reinterpret_cast<const uint8_t*>(words_), {span.first + row_offset, count},
            std::integral_constant<int, kEntriesPerPair>(), joint_histograms);
      }
    });
  });
  kernels_->add_marginal_histograms(joint_histograms, num_pairs, histograms);
}

void PackedTile::AccumulateHistograms(LeafShardRange shards, HistogramEntry* histograms) const {
  const int num_columns = static_cast<int>(sources_.size());
  if (encoding_ == kNibblePairs) {
    std::fill_n(histograms, size, HistogramEntry{});
    return AccumulatePairs(shards, histograms);
  }
  for (int i = 0; i < num_columns; ++i) {
    std::fill_n(histograms + i * entries_per_column_, sources_[i].column->num_values, HistogramEntry{});
  }
  shards.ForEachSpan([&](RowSpan span) {
    if (encoding_ == kShorts) {
      return DispatchConstant<GetMaxColumns(kShorts)>(num_columns, [&](auto num_fields) {
        AccumulateSpan<num_fields(), DivideRoundUp(num_fields(), 2)>(reinterpret_cast<const uint16_t*>(words_), span,
                                                                     entries_per_column_, histograms);
      });
    }
    DispatchConstant<GetMaxColumns(kBytes)>(num_columns, [&](auto num_fields) {
      AccumulateBytes<num_fields()>(reinterpret_cast<const uint8_t*>(words_), span, histograms);
    });
  });
}

}  // namespace LightGBM::ema_fs
