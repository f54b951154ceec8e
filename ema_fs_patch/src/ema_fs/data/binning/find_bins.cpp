#include <ema_fs/common/buffer.h>
#include <ema_fs/common/execution_context.h>
#include <ema_fs/data/binning/find_bins.h>
#include <ema_fs/kernels/kernels.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace LightGBM::ema_fs {
namespace {

// Per-thread scratch buffers for the sample of one column.
struct Workspace {
  Buffer<double> values;
  Buffer<int> positions, non_nan_positions;
  Buffer<uint8_t> is_stored;
};

// Returns the sampled rows that are stored explicitly, which are those outside the most frequent bin, for a column
// where that is not the bin of zero.
//
// Upstream looks up the rows in `sorted_values`, which FindBin has reordered. It can therefore miss rows, bundle
// columns that overlap, and lose their values. It also flags rows that are in the most frequent bin. Those flags are
// kept: without them, columns that upstream separates would be bundled, with the few conflicts that bundling tolerates.
std::vector<int> FindStoredRows(const BinMapper& mapper, ColumnValues column_values, int count,
                                data_size_t num_sample_rows, Workspace* workspace) {
  double* sorted_values = workspace->values.data();
  const int* positions = workspace->positions.data();
  const uint32_t most_freq_bin = mapper.GetMostFreqBin();
  const bool is_nan_stored = mapper.ValueToBin(NAN) != most_freq_bin;
  double most_freq_value = NAN;
  const auto is_stored_value = [&](double value) {
    if (std::isnan(value)) return is_nan_stored;
    if (value != most_freq_value && mapper.ValueToBin(value) == most_freq_bin) most_freq_value = value;
    return value != most_freq_value;
  };
  const bool is_only_nan_implicit =
      mapper.bin_type() == BinType::NumericalBin && mapper.missing_type() == MissingType::NaN && !is_nan_stored;
  if (is_only_nan_implicit && !column_values.positions) {
    // The non-NaN values come first in `sorted_values`, so upstream flags the first rows.
    int* non_nan_positions = EnsureSize(&workspace->non_nan_positions, column_values.count);
    int* end = non_nan_positions + GetKernels().compact_nonzero_values(column_values.values, column_values.count, -1,
                                                                       true, sorted_values, non_nan_positions);
    const int num_non_zeros = static_cast<int>(end - non_nan_positions) - (num_sample_rows - count);
    std::vector<int> rows(num_non_zeros > 0 ? positions[num_non_zeros - 1] + 1 : 0);
    std::iota(rows.begin(), rows.end(), 0);
    rows.insert(rows.end(), std::lower_bound(non_nan_positions, end, static_cast<int>(rows.size())), end);
    return rows;
  }
  uint8_t* is_stored = EnsureSize(&workspace->is_stored, num_sample_rows);
  std::fill_n(is_stored, num_sample_rows, 1);
  for (int i = 0; i < count; ++i) {
    is_stored[positions[i]] =
        is_only_nan_implicit ? sorted_values[i] == sorted_values[i] : is_stored_value(sorted_values[i]);
  }
  for (int i = 0; i < column_values.count; ++i) {
    const double value = column_values.values[i];
    is_stored[column_values.positions ? column_values.positions[i] : i] |=
        is_only_nan_implicit ? value == value : is_stored_value(value);
  }
  std::vector<int> rows(std::count(is_stored, is_stored + num_sample_rows, 1) + 1);
  for (int row = 0, output_index = 0; row < num_sample_rows; output_index += is_stored[row++]) rows[output_index] = row;
  rows.pop_back();
  return rows;
}

}  // namespace

int CopyNonZeros(ColumnValues column_values, double* values, int* positions) {
  const int count = GetKernels().compact_nonzero_values(column_values.values, column_values.count, kZeroThreshold,
                                                        false, values, positions);
  for (int i = 0; column_values.positions && i < count; ++i) positions[i] = column_values.positions[positions[i]];
  return count;
}

std::unique_ptr<BinMapper> BinningParams::FindBinMapper(int column, double* values, int count,
                                                        data_size_t num_sample_rows) const {
  const bool is_categorical = categorical.count(column) > 0;
  if (is_categorical && column < static_cast<int>(config.monotone_constraints.size()) &&
      config.monotone_constraints[column] != 0) {
    Log::Fatal("The output cannot be monotone with respect to categorical features");
  }
  auto mapper = std::make_unique<BinMapper>();
  mapper->FindBin(values, count, num_sample_rows, GetMaxBin(column), config.min_data_in_bin, min_split_rows,
                  config.feature_pre_filter, is_categorical ? BinType::CategoricalBin : BinType::NumericalBin,
                  config.use_missing, config.zero_as_missing, forced_bounds[column]);
  return mapper;
}

BundlingInput FindBinMappers(const RowBatch& sample, data_size_t num_sample_rows, const BinningParams& params,
                             std::vector<std::unique_ptr<BinMapper>>* mappers) {
  const Config& config = params.config;
  const int num_columns = static_cast<int>(mappers->size());
  BundlingInput result{std::vector<int*>(num_columns), std::vector<int>(num_columns), std::vector<int>(num_columns),
                       std::vector<std::vector<int>>(num_columns + 1)};
  std::vector<int>& all_rows = result.storage.back();
  all_rows.resize(num_sample_rows);
  std::iota(all_rows.begin(), all_rows.end(), 0);

  const auto process_column = [&](int column, ColumnValues column_values, Workspace* workspace) {
    if (params.ignored.count(column)) return;
    double* values = EnsureSize(&workspace->values, column_values.count);
    int* positions = EnsureSize(&workspace->positions, column_values.count);
    const int count = result.num_non_zeros[column] = CopyNonZeros(column_values, values, positions);
    BinMapper& mapper = *((*mappers)[column] = params.FindBinMapper(column, values, count, num_sample_rows));
    if (mapper.is_trivial() || !config.enable_bundle) return;

    std::vector<int>& rows = result.storage[column];
    if (mapper.GetDefaultBin() != mapper.GetMostFreqBin()) {
      rows = FindStoredRows(mapper, column_values, count, num_sample_rows, workspace);
    }
    const bool has_all_rows = rows.empty() && count == num_sample_rows;
    if (rows.empty() && !has_all_rows) rows.assign(positions, positions + count);
    result.rows[column] = has_all_rows ? all_rows.data() : rows.data();
    result.num_rows[column] = has_all_rows ? num_sample_rows : static_cast<int>(rows.size());
  };

  const auto execution = ExecutionContext::FromProcessSettings();
  const int num_threads = execution.GetNumThreadsForCost(int64_t{10} * num_columns * num_sample_rows);
  // With at least four parts per thread, at most a quarter of the sample is in memory at a time.
  const int num_parts = std::min(num_columns, num_threads * std::clamp(num_columns / (16 * num_threads), 4, 8));
  std::vector<Workspace> workspaces(num_threads);
  execution.ParallelFor(num_parts, num_threads, [&](int part, int thread) {
    const auto [begin, end] = GetPartRange(num_columns, part, num_parts);
    sample.VisitColumns(begin, end, [&](int column, ColumnValues column_values) {
      process_column(column, column_values, &workspaces[thread]);
    });
  });
  return result;
}

std::unique_ptr<RowBatch> MakeSampleRowBatch(double** values, int** positions, const int* counts) {
  return MakeRowBatch([=](int begin, int end, const ColumnVisitor& visit) {
    for (int column = begin; column < end; ++column) visit(column, {values[column], positions[column], counts[column]});
  });
}

}  // namespace LightGBM::ema_fs
