#ifndef EMA_FS_COMMON_INTEGER_MATH_H_
#define EMA_FS_COMMON_INTEGER_MATH_H_

#include <cstdint>
#include <utility>

namespace LightGBM::ema_fs {

template <typename T>
constexpr T DivideRoundUp(T dividend, T divisor) {
  return (dividend + divisor - 1) / divisor;
}

// Divides [0, count) into `num_parts` nearly equal ranges, and returns the begin and end of one.
inline std::pair<int, int> GetPartRange(int64_t count, int part, int num_parts) {
  return {static_cast<int>(count * part / num_parts), static_cast<int>(count * (part + 1) / num_parts)};
}

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_COMMON_INTEGER_MATH_H_
