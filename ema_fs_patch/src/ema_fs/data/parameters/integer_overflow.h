#ifndef EMA_FS_DATA_PARAMETERS_INTEGER_OVERFLOW_H_
#define EMA_FS_DATA_PARAMETERS_INTEGER_OVERFLOW_H_

#include <string>

namespace LightGBM::ema_fs {

// LightGBM's integer parameters overflow, so num_leaves=4294967298 becomes 2. This clamps the integers in `value` to
// the int32 range. Seeds wrap around, as in LightGBM.
std::string ClampIntegers(const std::string& parameter, const std::string& value);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_DATA_PARAMETERS_INTEGER_OVERFLOW_H_
