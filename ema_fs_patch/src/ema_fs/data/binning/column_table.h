#ifndef EMA_FS_DATA_BINNING_COLUMN_TABLE_H_
#define EMA_FS_DATA_BINNING_COLUMN_TABLE_H_

#include <ema_fs/data/binning/table.h>

#include <cstdint>
#include <memory>

namespace LightGBM::ema_fs {

// A column of a NumPy array or of a DataFrame, as `lightgbm._hooks.tables` describes it.
struct StridedColumn {
  int64_t address, stride;  // in bytes
  int64_t type;             // NumPy's dtype.kind character * 16 + the item size in bytes
  // 0, or the address of element 0 of a lookup table from category codes to doubles. Codes start at -1.
  int64_t category_lookup_address;
};

constexpr int64_t MakeTypeCode(char kind, int size) { return kind * 16 + size; }

void ReadColumn(const StridedColumn& column, RowSet rows, double* out);

// The values are not copied, and need not be aligned.
std::unique_ptr<Table> CreateColumnTable(const StridedColumn* columns, data_size_t num_rows, int num_columns);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_DATA_BINNING_COLUMN_TABLE_H_
