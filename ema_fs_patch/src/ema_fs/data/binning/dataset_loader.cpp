// The members of LightGBM's DatasetLoader that find bins from a sample.
#include <LightGBM/dataset_loader.h>
#include <LightGBM/network.h>
#include <ema_fs/data/binning/distributed_bins.h>
#include <ema_fs/data/binning/find_bins.h>

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

namespace LightGBM {

// Defined in LightGBM's dataset_loader.cpp.
void CheckSampleSize(size_t num_sample_rows, size_t num_rows);

namespace {

void CheckMaxBinByFeature(const std::vector<int32_t>& max_bins, int num_columns) {
  if (max_bins.empty()) return;
  if (max_bins.size() != static_cast<size_t>(num_columns)) {
    Log::Fatal("Parameter max_bin_by_feature has %zu values, but the data has %d features", max_bins.size(),
               num_columns);
  }
  if (const int minimum = *std::min_element(max_bins.begin(), max_bins.end()); minimum < 2) {
    Log::Fatal("Parameter max_bin_by_feature should contain values of at least 2, got %d", minimum);
  }
}

}  // namespace

void DatasetLoader::ConstructBinsFromSample(const ema_fs::RowBatch& sample, int num_columns, size_t num_sample_rows,
                                            int64_t num_population_rows, bool is_distributed, int** nonzero_rows,
                                            double** nonzero_values, const int* nonzero_counts, Dataset* dataset) {
  CheckMaxBinByFeature(config_.max_bin_by_feature, num_columns);
  const auto forced_bounds = GetForcedBins(config_.forcedbins_filename, num_columns, categorical_features_);
  const double min_split_rows = static_cast<double>(config_.min_data_in_leaf * num_sample_rows) / num_population_rows;
  const ema_fs::BinningParams params = {config_, ignore_features_, categorical_features_, forced_bounds,
                                        static_cast<data_size_t>(min_split_rows)};
  std::vector<std::unique_ptr<BinMapper>> mappers(num_columns);
  ema_fs::BundlingInput bundling;
  if (is_distributed) {
    ema_fs::FindDistributedBinMappers(sample, num_columns, static_cast<data_size_t>(num_sample_rows),
                                      dataset->num_data(), params, &mappers);
  } else {
    bundling = ema_fs::FindBinMappers(sample, static_cast<data_size_t>(num_sample_rows), params, &mappers);
    nonzero_rows = bundling.rows.data();
    nonzero_counts = bundling.num_non_zeros.data();
  }
  CheckCategoricalFeatureNumBin(mappers, config_.max_bin, config_.max_bin_by_feature);
  dataset->Construct(&mappers, num_columns, forced_bounds, nonzero_rows, nonzero_values, nonzero_counts, num_columns,
                     num_sample_rows, config_, is_distributed ? nullptr : bundling.num_rows.data());
  if (feature_names_.empty()) {
    for (int column = 0; column < num_columns; ++column) feature_names_.push_back("Column_" + std::to_string(column));
  }
  dataset->set_feature_names(feature_names_);
}

// The nonzero lists may be null if `sample` is given and there is only one rank.
Dataset* DatasetLoader::ConstructFromSampleData(double** nonzero_values, int** nonzero_rows, int num_columns,
                                                const int* nonzero_counts, size_t num_sample_rows,
                                                data_size_t num_local_rows, int64_t num_global_rows,
                                                const ema_fs::RowBatch* sample) {
  CheckSampleSize(num_sample_rows, num_global_rows);
  const bool is_distributed = Network::num_machines() > 1;
  if (is_distributed) {
    const int max_columns = Network::GlobalSyncUpByMax(num_columns);
    if (Network::GlobalSyncUpByMin(num_columns) != max_columns) {
      Log::Fatal("The ranks have different numbers of columns: this rank has %d, and the maximum is %d", num_columns,
                 max_columns);
    }
  }
  const auto list_sample = ema_fs::MakeSampleRowBatch(nonzero_values, nonzero_rows, nonzero_counts);
  auto dataset = std::make_unique<Dataset>(num_local_rows);
  ConstructBinsFromSample(sample ? *sample : *list_sample, num_columns, num_sample_rows, num_global_rows,
                          is_distributed, nonzero_rows, nonzero_values, nonzero_counts, dataset.get());
  if (dataset->has_raw()) dataset->ResizeRaw(num_local_rows);
  return dataset.release();
}

}  // namespace LightGBM
