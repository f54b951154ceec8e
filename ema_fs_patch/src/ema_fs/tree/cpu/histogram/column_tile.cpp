#include <ema_fs/common/pipelined_loop.h>
#include <ema_fs/tree/cpu/histogram/column_tile.h>

#include <algorithm>

namespace LightGBM::ema_fs {
namespace {

// In nanoseconds. The scan costs apply to ScanSparseColumns.
constexpr double kCostPerValue = 0.6, kScanCostPerLeafRow = 0.5, kScanCostPerDatasetRow = 0.08,
                 kScanCostPerNonZero = 1.8;
// Padding that keeps the low bins of adjacent columns out of the same cache sets.
constexpr size_t kPaddingEntries = 16;

// Updates of the same entry form a dependency chain. The entry of value 0 is never read, so if most rows have that
// value, kSpreadsZeros distributes their updates over the padding before it.
template <int kNumColumns, bool kSpreadsZeros, typename Reader>
[[gnu::noinline]] void AccumulateSpan(RowSpan span, const Reader* input_readers,
                                      HistogramEntry* const* input_histograms) {
  Reader readers[kNumColumns];
  HistogramEntry* histograms[kNumColumns];
  std::copy_n(input_readers, kNumColumns, readers);
  std::copy_n(input_histograms, kNumColumns, histograms);
  const auto accumulate_rows = [&](data_size_t first, auto rows_per_step) {
    constexpr int kNumRows = rows_per_step(), kNumValues = kNumRows * kNumColumns;
    const Row* rows = span.first + first;
    ptrdiff_t bin_indices[kNumValues];
#pragma GCC unroll 8
    for (int i = 0; i < kNumValues; ++i) {
      const ptrdiff_t value = readers[i % kNumColumns](rows[i / kNumColumns].index);
      const ptrdiff_t padding_index = -static_cast<ptrdiff_t>((first + i / kNumColumns) % kPaddingEntries);
      bin_indices[i] = PreventReordering(kSpreadsZeros ? value | (padding_index & (value - 1) >> 63) : value);
    }
#pragma GCC unroll 8
    for (int row = 0; row < kNumRows; ++row) {
      const HistogramEntry pair = WidenGradientPair(rows[row]);
#pragma GCC unroll 8
      for (int column = 0; column < kNumColumns; ++column) {
        histograms[column][bin_indices[row * kNumColumns + column]] += pair;
      }
    }
  };
  constexpr int kRowsPerStep = kPipelineBatchSize / kNumColumns;
  data_size_t row_offset = 0;
  for (; row_offset + kRowsPerStep <= span.count; row_offset += kRowsPerStep) {
    accumulate_rows(row_offset, std::integral_constant<int, kRowsPerStep>());
  }
  for (; row_offset < span.count; ++row_offset) accumulate_rows(row_offset, std::integral_constant<int, 1>());
}

}  // namespace

void ColumnTile::Clear() {
  slots.clear();
  sources_.clear();
  is_skewed_ = false;
  scan_cost_ = lookup_cost_ = cost_per_row = size = max_num_bins = 0;
}

void ColumnTile::AppendColumn(const BinnedData& data, SelectedColumn selected_column, const BinColumn& dense) {
  const size_t offset = size + kPaddingEntries;
  const CoarseBinMapper* coarse = selected_column.selection->coarse;
  AppendColumnSlots(data, selected_column, offset + (coarse ? dense.num_values : 0), this);
  const BinColumn& stored = data.column(selected_column.column);
  sources_.push_back({dense, stored.is_dense() ? nullptr : &stored, offset, coarse});
  if (!stored.is_dense()) {
    scan_cost_ +=
        kScanCostPerNonZero * stored.sparse.count + (scan_cost_ == 0 ? kScanCostPerDatasetRow * data.num_rows() : 0);
    lookup_cost_ += kCostPerValue;
  }
  is_skewed_ |= data.density(selected_column.column) < 0.5;
  cost_per_row += kCostPerValue;
}

// Scatters the leaf's gradient pairs by row index, one window at a time. Rows of other leaves add zeros.
void ColumnTile::ScanSparseColumns(RowSpan span, HistogramEntry* histograms) const {
  constexpr data_size_t kWindowRows = 2048;
  if (span.count == 0) return;
  std::vector<std::pair<ColumnCursor, HistogramEntry*>> cursors;
  for (const Source& source : sources_) {
    if (source.sparse) {
      cursors.emplace_back(ColumnCursor(*source.sparse, span.first->index), histograms + source.offset);
    }
  }
  FloatHistogramEntry pairs[kWindowRows];
  const Row* rows = span.first;
  for (data_size_t begin = rows->index, count; rows != span.end(); begin += count) {
    count = std::min(kWindowRows, span.end()[-1].index + 1 - begin);
    const Row* end = std::partition_point(rows, span.end(), [=](const Row& row) { return row.index < begin + count; });
    std::fill_n(pairs, count, FloatHistogramEntry{});
    RunPipelinedLoop(
        end - rows, [=](size_t i) { return rows[i].index - begin; },
        [&](size_t i, size_t window_offset) { pairs[window_offset] = GetGradientPair(rows[i]); });
    for (auto& [cursor, column_histogram] : cursors) {
      cursor.ForEachNonZero(count, [&pairs, histogram = column_histogram](data_size_t window_offset, uint32_t value) {
        histogram[value] += WidenGradientPair(pairs[window_offset]);
      });
    }
    rows = end;
  }
}

void ColumnTile::AccumulateHistograms(LeafShardRange shards, HistogramEntry* histograms) const {
  std::fill_n(histograms, size, HistogramEntry{});
  const bool scans_sparse = scan_cost_ < (lookup_cost_ - kScanCostPerLeafRow) * shards.rows.leaf_count(shards.leaf);
  if (scans_sparse) shards.ForEachSpan([&](RowSpan span) { ScanSparseColumns(span, histograms); });
  for (auto source = sources_.begin(); source != sources_.end();) {
    // Each pass processes consecutive columns of the same bit width.
    DispatchValueReader(source->column, [&, bits = source->column.bits](auto read) {
      decltype(read) readers[kMaxColumns];
      HistogramEntry* column_histograms[kMaxColumns];
      int count = 0;
      for (; source != sources_.end() && source->column.bits == bits && count < kMaxColumns; ++source) {
        if (scans_sparse && source->sparse) continue;
        readers[count] = {source->column.values};
        column_histograms[count++] = histograms + source->offset;
      }
      DispatchConstant<kMaxColumns>(count, [&](auto num_columns) {
        shards.ForEachSpan([&](RowSpan span) {
          (is_skewed_ ? AccumulateSpan<num_columns(), true, decltype(read)>
                      : AccumulateSpan<num_columns(), false, decltype(read)>)(span, readers, column_histograms);
        });
      });
    });
  }
  for (const auto& [column, sparse, offset, coarse] : sources_) {
    for (uint32_t value = 1; coarse && value < column.num_values; ++value) {
      histograms[offset + column.num_values + coarse->coarse_bin_by_value[value]] += histograms[offset + value];
    }
  }
}

}  // namespace LightGBM::ema_fs
