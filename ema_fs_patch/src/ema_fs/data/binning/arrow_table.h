#ifndef EMA_FS_DATA_BINNING_ARROW_TABLE_H_
#define EMA_FS_DATA_BINNING_ARROW_TABLE_H_

#include <LightGBM/arrow.h>
#include <ema_fs/data/binning/table.h>

#include <memory>
#include <vector>

namespace LightGBM::ema_fs {

// The fields of a chunked struct array, which are not copied. Nulls are NaN. The offsets of each chunk's children
// already include the chunk's.
std::unique_ptr<Table> CreateArrowTable(const ArrowSchema& schema, std::vector<const ArrowArray*> chunks);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_DATA_BINNING_ARROW_TABLE_H_
