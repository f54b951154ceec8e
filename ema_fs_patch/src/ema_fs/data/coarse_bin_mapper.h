#ifndef EMA_FS_DATA_COARSE_BIN_MAPPER_H_
#define EMA_FS_DATA_COARSE_BIN_MAPPER_H_

#include <ema_fs/data/feature.h>
#include <ema_fs/kernels/kernels.h>

#include <cstdint>
#include <vector>

namespace LightGBM::ema_fs {

// Merges the bins of a numerical feature into at most kCoarseBins. The last coarse bin is reserved for missing values,
// if any. The mapping depends only on the BinMapper, so it is equal on all ranks.
struct CoarseBinMapper {
  explicit CoarseBinMapper(const BinFeature& feature);

  BinMetadata metadata;
  std::vector<uint8_t> coarse_bin_by_bin;

  // Indexed by stored value. Only valid for a feature that is not bundled.
  std::vector<uint8_t> coarse_bin_by_value;
  ByteCoarseBinMapper byte_mapper;  // the same mapping, for 8-bit columns
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_DATA_COARSE_BIN_MAPPER_H_
