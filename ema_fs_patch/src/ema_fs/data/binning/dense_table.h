#ifndef EMA_FS_DATA_BINNING_DENSE_TABLE_H_
#define EMA_FS_DATA_BINNING_DENSE_TABLE_H_

#include <ema_fs/data/binning/table.h>

#include <cstdint>
#include <memory>

namespace LightGBM::ema_fs {

// Vertically stacked matrices, as in LGBM_DatasetCreateFromMats. The values are not copied.
std::unique_ptr<Table> CreateDenseTable(int num_matrices, const void* const* data, int data_type,
                                        const int32_t* num_rows, int num_columns, const int* is_row_major);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_DATA_BINNING_DENSE_TABLE_H_
