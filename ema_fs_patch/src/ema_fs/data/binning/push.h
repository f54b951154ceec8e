#ifndef EMA_FS_DATA_BINNING_PUSH_H_
#define EMA_FS_DATA_BINNING_PUSH_H_

#include <LightGBM/dataset.h>
#include <ema_fs/data/binning/table.h>

namespace LightGBM::ema_fs {

// Bins the rows of `table` in parallel into `dataset`, starting at `first_row`. If bundled features conflict in a row,
// the later column takes precedence. Columns that `dataset` lacks are skipped.
void PushRows(const Table& table, data_size_t first_row, Dataset* dataset);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_DATA_BINNING_PUSH_H_
