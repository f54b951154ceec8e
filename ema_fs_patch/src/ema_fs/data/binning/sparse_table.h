#ifndef EMA_FS_DATA_BINNING_SPARSE_TABLE_H_
#define EMA_FS_DATA_BINNING_SPARSE_TABLE_H_

#include <ema_fs/data/binning/table.h>

#include <cstdint>
#include <memory>

namespace LightGBM::ema_fs {

// The three arrays of a CSR or CSC matrix, with the C API's type codes. Indices need not be sorted.
struct CompressedMatrix {
  const void* indptr;
  int indptr_type;
  const int32_t* indices;
  const void* values;
  int values_type;
};

std::unique_ptr<Table> CreateCsrTable(const CompressedMatrix& matrix, data_size_t num_rows, int num_columns);
std::unique_ptr<Table> CreateCscTable(const CompressedMatrix& matrix, data_size_t num_rows, int num_columns);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_DATA_BINNING_SPARSE_TABLE_H_
