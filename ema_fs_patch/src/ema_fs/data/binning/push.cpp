#include <ema_fs/data/binning/push.h>

#include <ema_fs/common/buffer.h>
#include <ema_fs/common/execution_context.h>
#include <ema_fs/data/binning/edges.h>
#include <ema_fs/data/feature.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace LightGBM::ema_fs {
namespace {

constexpr int kChunkSize = 1024;
// Categories below this many times the number of bins are looked up in an array.
constexpr int kCategoriesPerBin = 8;

// Writes one feature's values into the Dataset.
class FeatureWriter {
 public:
  FeatureWriter(Dataset* dataset, InnerFeatureIndex inner_index, const Kernels& kernels, data_size_t num_expected_rows)
      : kernels_(kernels),
        feature_(*dataset, inner_index),
        mapper_(*feature_.mapper),
        storage_(dataset->FeatureBin(inner_index)),
        edges_(mapper_.bin_upper_bound().data(),
               feature_.metadata.is_numerical ? mapper_.num_bin() - 1 - feature_.metadata.missing_is_nan : 0,
               mapper_.ValueToBin(NAN), static_cast<size_t>(num_expected_rows * (1 - mapper_.sparse_rate()))),
        most_freq_bin_(mapper_.GetMostFreqBin()),
        is_zero_most_freq_(mapper_.GetDefaultBin() == most_freq_bin_),
        is_nan_most_freq_(mapper_.ValueToBin(NAN) == most_freq_bin_) {
    const BinColumn column = GetColumnView(storage_, 0);
    if (column.is_dense() && column.bits != 4) values_ = storage_->get_data();
    bits_ = column.bits;
    if (dataset->has_raw() && feature_.metadata.is_numerical) {
      raw_values_ = const_cast<float*>(dataset->raw_index(inner_index));
    }
    if (feature_.metadata.is_numerical) return;
    bin_by_category_.resize(std::min<size_t>(size_t{kCategoriesPerBin} * mapper_.num_bin(), num_expected_rows));
    for (int bin = 1; bin < mapper_.num_bin(); ++bin) {
      if (mapper_.BinToValue(bin) < bin_by_category_.size()) {
        bin_by_category_[static_cast<size_t>(mapper_.BinToValue(bin))] = bin;
      }
    }
  }

  // `column_values` covers `num_rows` rows, starting at `first_row`.
  void WriteValues(ColumnValues column_values, data_size_t first_row, data_size_t num_rows, int thread,
                   Buffer<double>* scratch) const {
    if (column_values.positions && !is_zero_most_freq_) {
      double* dense_values = EnsureSize(scratch, num_rows);
      std::fill_n(dense_values, num_rows, 0);
      for (data_size_t i = 0; i < column_values.count; ++i) {
        dense_values[column_values.positions[i]] = column_values.values[i];
      }
      column_values = {dense_values, nullptr, num_rows};
    }
    for (data_size_t i = 0; raw_values_ && i < column_values.count; ++i) {
      raw_values_[first_row + (column_values.positions ? column_values.positions[i] : i)] =
          static_cast<float>(column_values.values[i]);
    }
    for (data_size_t begin = 0; begin < column_values.count; begin += kChunkSize) {
      const int count = std::min(kChunkSize, column_values.count - begin);
      if (values_ && !column_values.positions) {
        WriteDenseChunk(column_values.values + begin, count, first_row + begin);
      } else {
        WriteSparseChunk(
            {column_values.values + begin, column_values.positions ? column_values.positions + begin : nullptr, count},
            first_row + (column_values.positions ? 0 : begin), thread);
      }
    }
  }

 private:
  void FindBins(const double* values, int count, uint32_t* bins) const {
    if (feature_.metadata.is_numerical) return edges_.FindBins(kernels_, values, count, bins);
    std::transform(
        values, values + count, bins, [&, size = static_cast<double>(bin_by_category_.size())](double value) {
          return value >= 0 && value < size ? bin_by_category_[static_cast<int>(value)] : mapper_.ValueToBin(value);
        });
  }

  void WriteDenseChunk(const double* values, int count, data_size_t first_row) const {
    uint32_t bins[kChunkSize];
    FindBins(values, count, bins);
    // A row in the most frequent bin keeps the value that another feature of the bundle stored.
    const auto write_bins = [&, most_freq_bin = most_freq_bin_,
                             first_value = feature_.first_value](auto* __restrict out) {
      using Value = std::remove_reference_t<decltype(*out)>;
      for (int i = 0, size = count; i < size; ++i) {
        const Value bin = static_cast<Value>(bins[i]), stored_value = out[i];
        out[i] = bin == static_cast<Value>(most_freq_bin) ? stored_value : static_cast<Value>(bin + first_value);
      }
    };
    if (bits_ == 8) return write_bins(static_cast<uint8_t*>(values_) + first_row);
    if (bits_ == 16) return write_bins(static_cast<uint16_t*>(values_) + first_row);
    write_bins(static_cast<uint32_t*>(values_) + first_row);
  }

  // Zeros and NaNs in the most frequent bin are stored implicitly, so they need no bin search.
  void WriteSparseChunk(ColumnValues column_values, data_size_t first_row, int thread) const {
    double values[kChunkSize];
    data_size_t rows[kChunkSize];
    uint32_t bins[kChunkSize];
    const int count = kernels_.compact_nonzero_values(column_values.values, column_values.count,
                                                      is_zero_most_freq_ ? 0 : -1, is_nan_most_freq_, values, rows);
    FindBins(values, count, bins);
    for (int i = 0; i < count; ++i) {
      const data_size_t row = first_row + (column_values.positions ? column_values.positions[rows[i]] : rows[i]);
      if (bins[i] != most_freq_bin_) storage_->Push(thread, row, bins[i] + feature_.first_value);
    }
  }

  const Kernels& kernels_;
  BinFeature feature_;
  const BinMapper& mapper_;
  Bin* storage_;
  BinEdges edges_;
  std::vector<uint32_t> bin_by_category_;
  uint32_t most_freq_bin_;
  bool is_zero_most_freq_, is_nan_most_freq_;
  void* values_ = nullptr;  // the storage, if it is dense with at least 8 bits per value
  int bits_;
  float* raw_values_ = nullptr;  // for linear trees
};

}  // namespace

void PushRows(const Table& table, data_size_t first_row, Dataset* dataset) {
  const Kernels& kernels = GetKernels();
  std::vector<FeatureWriter> writers;
  writers.reserve(dataset->num_features());
  for (InnerFeatureIndex feature(0); feature < dataset->num_features(); ++feature) {
    writers.emplace_back(dataset, feature, kernels, table.num_rows);
  }
  const int num_columns = std::min(table.num_columns, dataset->num_total_features());

  // Each part is one range of rows, so the per-part buffers of a sparse bin are concatenated in row order.
  const auto execution = ExecutionContext::FromProcessSettings();
  const int num_parts = execution.GetNumThreadsForCost(int64_t{2} * table.num_rows * num_columns);
  // The buffers were allocated for the thread count at construction, which another call may have changed since.
  for (int feature = 0; first_row == 0 && feature < dataset->num_features(); ++feature) {
    dataset->FeatureBin(feature)->InitStreaming(1, std::max(num_parts, execution.num_threads()));
  }
  execution.ParallelFor(num_parts, num_parts, [&](int part, int) {
    Buffer<double> scratch;
    const auto [begin, end] = GetPartRange(table.num_rows, part, num_parts);
    for (RowSet rows = {nullptr, begin, 0}; rows.begin < end; rows.begin += rows.count) {
      rows.count = std::min(table.num_rows_per_batch(), end - rows.begin);
      table.SelectRows(rows, ExecutionContext(1))
          ->VisitColumns(0, num_columns, [&](int column, ColumnValues column_values) {
            const int feature = dataset->InnerFeatureIndex(column);
            if (feature >= 0) {
              writers[feature].WriteValues(column_values, first_row + rows.begin, rows.count, part, &scratch);
            }
          });
    }
  });
}

}  // namespace LightGBM::ema_fs
