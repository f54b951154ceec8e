#include <ema_fs/data/binning/distributed_bins.h>

#include <LightGBM/network.h>
#include <ema_fs/collective/collectives.h>
#include <ema_fs/common/execution_context.h>
#include <ema_fs/data/binning/sample_values.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstring>
#include <string>

namespace LightGBM::ema_fs {
namespace {

// With this many runs per bin, an edge is within 1/16 of a bin of the edge computed from the entire sample.
constexpr int kRunsPerBin = 16;
// Columns are exchanged in batches of at most about this many runs from all ranks.
constexpr int64_t kMaxRunsPerBatch = 1 << 22;

// Consecutive sorted values, represented by their median.
struct ValueRun {
  double value;
  double num_rows;  // in the global sample
};

// Compresses the nonzero values of a column to at most about `max_runs` runs. The minimum and maximum are preserved.
std::vector<ValueRun> SummarizeColumn(ColumnValues column_values, int max_runs, double rows_per_value) {
  std::vector<double> values(column_values.count);
  std::vector<int> positions(column_values.count);
  values.resize(CopyNonZeros(column_values, values.data(), positions.data()));
  const auto first_nan = std::partition(values.begin(), values.end(), [](double value) { return !std::isnan(value); });
  const int count = static_cast<int>(first_nan - values.begin());
  SortValues(values.data(), count);
  int num_distinct = 0;
  for (int i = 0; i < count; ++i) num_distinct += i == 0 || values[i] != values[i - 1];
  const int run_length = num_distinct <= max_runs ? 1 : count / max_runs;

  std::vector<ValueRun> runs;
  for (int begin = 0, end; begin < count; begin = end) {
    // A run ends where the value changes, so that a frequent value is not merged with its neighbors.
    const double* last = &values[begin == 0 ? 0 : std::max(begin, std::min(begin + run_length, count - 1) - 1)];
    end = static_cast<int>(std::upper_bound(last, last + (count - (last - values.data())), *last) - values.data());
    runs.push_back({values[(begin + end) / 2], (end - begin) * rows_per_value});
  }
  if (first_nan != values.end()) runs.push_back({NAN, (values.end() - first_nan) * rows_per_value});
  return runs;
}

}  // namespace

void FindDistributedBinMappers(const RowBatch& sample, int num_columns, data_size_t num_sample_rows,
                               data_size_t num_rows, const BinningParams& params,
                               std::vector<std::unique_ptr<BinMapper>>* mappers) {
  const Config& config = params.config;
  const auto execution = ExecutionContext::FromProcessSettings();
  const double num_global_rows = Network::GlobalSyncUpBySum<double>(num_rows);
  const int num_global_sample_rows =
      static_cast<int>(std::min<double>(num_global_rows, config.bin_construct_sample_cnt));
  const double rows_per_value = num_global_sample_rows / num_global_rows * num_rows / num_sample_rows;
  BinningParams global_params = params;
  global_params.min_split_rows =
      static_cast<data_size_t>(1.0 * config.min_data_in_leaf * num_global_sample_rows / num_global_rows);

  const int num_total_columns = static_cast<int>(mappers->size());
  const int64_t runs_per_column = int64_t{kRunsPerBin} * 256 * Network::num_machines();
  const int columns_per_batch = static_cast<int>(std::max<int64_t>(1, kMaxRunsPerBatch / runs_per_column));
  for (int first_column = 0; first_column < num_total_columns; first_column += columns_per_batch) {
    const int count = std::min(columns_per_batch, num_total_columns - first_column);
    std::vector<std::vector<ValueRun>> local_runs(count);
    execution.ParallelFor(std::clamp(num_columns - first_column, 0, count), execution.num_threads(), [&](int i, int) {
      sample.VisitColumns(first_column + i, first_column + i + 1, [&](int column, ColumnValues column_values) {
        const int max_runs =
            params.categorical.count(column) ? INT_MAX : kRunsPerBin * std::max(256, params.GetMaxBin(column));
        if (!params.ignored.count(column)) local_runs[i] = SummarizeColumn(column_values, max_runs, rows_per_value);
      });
    });
    const std::vector<std::vector<ValueRun>> runs = AllgatherLists(local_runs);
    execution.ParallelFor(count, execution.num_threads(), [&](int i, int) {
      if (params.ignored.count(first_column + i)) return;
      std::vector<double> values;
      double cumulative_rows = 0;
      for (const ValueRun& run : runs[i]) {
        cumulative_rows += run.num_rows;
        values.resize(std::min<size_t>(std::llround(cumulative_rows), num_global_sample_rows), run.value);
      }
      (*mappers)[first_column + i] = global_params.FindBinMapper(
          first_column + i, values.data(), static_cast<int>(values.size()), num_global_sample_rows);
    });
  }
}

}  // namespace LightGBM::ema_fs
