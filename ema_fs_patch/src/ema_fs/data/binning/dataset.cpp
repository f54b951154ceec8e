#include <LightGBM/dataset_loader.h>
#include <LightGBM/network.h>
#include <ema_fs/common/buffer.h>
#include <ema_fs/common/execution_context.h>
#include <ema_fs/data/binning/dataset.h>
#include <ema_fs/data/binning/find_bins.h>
#include <ema_fs/data/binning/push.h>
#include <ema_fs/data/parameters/feature_parameters.h>

#include <algorithm>
#include <memory>
#include <vector>

namespace LightGBM::ema_fs {
namespace {

// Returns an empty Dataset whose bin mappers are computed from a sample of `table`.
Dataset* CreateDatasetFromSample(const Table& table, const Config& config) {
  if (table.num_rows <= 0) Log::Fatal("Cannot construct a Dataset from data with no rows");
  const std::vector<int> sample_indices =
      Random(config.data_random_seed).Sample(table.num_rows, std::min(table.num_rows, config.bin_construct_sample_cnt));
  const auto num_sample_rows = static_cast<data_size_t>(sample_indices.size());
  const auto execution = ExecutionContext::FromProcessSettings();
  const auto sample = table.SelectRows(
      {num_sample_rows < table.num_rows ? sample_indices.data() : nullptr, 0, num_sample_rows}, execution);
  DatasetLoader loader(config, nullptr, 1, nullptr);
  const int num_columns = table.num_columns;
  if (Network::num_machines() == 1) {
    return loader.ConstructFromSampleData(nullptr, nullptr, num_columns, nullptr, num_sample_rows, table.num_rows,
                                          table.num_rows, sample.get());
  }
  // With several ranks, LightGBM bundles features from a copy of the sample.
  std::vector<Buffer<double>> values(num_columns);
  std::vector<Buffer<int>> positions(num_columns);
  std::vector<double*> value_lists(num_columns);
  std::vector<int*> position_lists(num_columns);
  std::vector<int> counts(num_columns);
  const int num_threads = execution.num_threads();
  execution.ParallelFor(num_threads, num_threads, [&](int part, int) {
    const auto [begin, end] = GetPartRange(num_columns, part, num_threads);
    sample->VisitColumns(begin, end, [&](int column, ColumnValues column_values) {
      value_lists[column] = EnsureSize(&values[column], column_values.count);
      position_lists[column] = EnsureSize(&positions[column], column_values.count);
      counts[column] = CopyNonZeros(column_values, value_lists[column], position_lists[column]);
    });
  });
  return loader.ConstructFromSampleData(value_lists.data(), position_lists.data(), num_columns, counts.data(),
                                        num_sample_rows, table.num_rows, table.num_rows);
}

}  // namespace

Dataset* CreateDataset(const Table& table, const Config& config, const void* reference) {
  if (!reference) {
    CheckCategoricalIndices(config, table.num_columns);
  } else if (!config.predict_disable_shape_check) {
    CheckNumColumns(table.num_columns, static_cast<const Dataset*>(reference)->num_total_features());
  }
  std::unique_ptr<Dataset> dataset(reference ? new Dataset(table.num_rows) : CreateDatasetFromSample(table, config));
  if (reference) dataset->CreateValid(static_cast<const Dataset*>(reference));
  if (dataset->has_raw()) dataset->ResizeRaw(table.num_rows);
  PushRows(table, 0, dataset.get());
  dataset->FinishLoad();
  return dataset.release();
}

}  // namespace LightGBM::ema_fs
