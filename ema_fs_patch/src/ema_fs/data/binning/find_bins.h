#ifndef EMA_FS_DATA_BINNING_FIND_BINS_H_
#define EMA_FS_DATA_BINNING_FIND_BINS_H_

#include <LightGBM/bin.h>
#include <LightGBM/config.h>
#include <ema_fs/data/binning/table.h>

#include <memory>
#include <unordered_set>
#include <vector>

namespace LightGBM::ema_fs {

// The sampled rows that each column uses, in the format from which Dataset::Construct bundles features.
struct BundlingInput {
  std::vector<int*> rows;
  std::vector<int> num_rows;
  std::vector<int> num_non_zeros;
  std::vector<std::vector<int>> storage;  // columns that use every row share one list
};

// The parameters that determine a column's bins.
struct BinningParams {
  const Config& config;
  const std::unordered_set<int>& ignored;
  const std::unordered_set<int>& categorical;
  const std::vector<std::vector<double>>& forced_bounds;
  data_size_t min_split_rows;  // min_data_in_leaf, scaled to the sample

  int GetMaxBin(int column) const {
    return config.max_bin_by_feature.empty() ? config.max_bin : config.max_bin_by_feature[column];
  }

  // Computes the bin mapper of a column from the nonzero `values` of its sample, which it sorts in place.
  std::unique_ptr<BinMapper> FindBinMapper(int column, double* values, int count, data_size_t num_sample_rows) const;
};

// Computes upstream's BinMapper for each column that is not ignored, without materializing the entire sample.
BundlingInput FindBinMappers(const RowBatch& sample, data_size_t num_sample_rows, const BinningParams& params,
                             std::vector<std::unique_ptr<BinMapper>>* mappers);

// Copies the nonzero values and their positions, in the format of LightGBM's samples. Returns their number.
int CopyNonZeros(ColumnValues column_values, double* values, int* positions);

// Wraps a sample in the format of DatasetLoader::ConstructFromSampleData.
std::unique_ptr<RowBatch> MakeSampleRowBatch(double** values, int** positions, const int* counts);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_DATA_BINNING_FIND_BINS_H_
