#ifndef EMA_FS_DATA_BINNING_DISTRIBUTED_BINS_H_
#define EMA_FS_DATA_BINNING_DISTRIBUTED_BINS_H_

#include <ema_fs/data/binning/find_bins.h>

namespace LightGBM::ema_fs {

// Computes identical bin mappers on every rank from the rows of all ranks, for any partitioning. Collective.
//
// This rank has `num_rows` rows, and `sample` has `num_sample_rows` of them in `num_columns` columns. The ranks
// exchange each column's distinct values and their counts. If a numerical column has many, adjacent values are merged.
void FindDistributedBinMappers(const RowBatch& sample, int num_columns, data_size_t num_sample_rows,
                               data_size_t num_rows, const BinningParams& params,
                               std::vector<std::unique_ptr<BinMapper>>* mappers);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_DATA_BINNING_DISTRIBUTED_BINS_H_
