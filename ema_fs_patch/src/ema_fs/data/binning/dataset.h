#ifndef EMA_FS_DATA_BINNING_DATASET_H_
#define EMA_FS_DATA_BINNING_DATASET_H_

#include <LightGBM/config.h>
#include <LightGBM/dataset.h>
#include <ema_fs/data/binning/table.h>

namespace LightGBM::ema_fs {

// Bins `table` with the bin mappers of `reference` or, if that is null, with ones computed from a sample of its rows.
Dataset* CreateDataset(const Table& table, const Config& config, const void* reference);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_DATA_BINNING_DATASET_H_
