#ifndef EMA_FS_IO_MODEL_NUMBER_FORMAT_H_
#define EMA_FS_IO_MODEL_NUMBER_FORMAT_H_

#include <fmt/compile.h>

#include <algorithm>
#include <string>
#include <type_traits>
#include <vector>

namespace LightGBM::ema_fs {

// Produces the same output as CommonC::ArrayToString, without a stream or run-time parsing of format strings.
template <bool kFullPrecision = false, typename T>
std::string ArrayToString(const std::vector<T>& values, size_t count) {
  constexpr size_t kMaxBytesPerValue = 25;
  count = std::min(count, values.size());
  std::string formatted(count * kMaxBytesPerValue, ' ');
  char* end = formatted.data();
  for (size_t i = 0; i < count; ++i) {
    end += i > 0;
    if constexpr (!std::is_floating_point_v<T>) {
      end = fmt::format_to(end, FMT_COMPILE("{}"), values[i]);
    } else if (values[i] >= 1 && values[i] < 1e6 && values[i] == static_cast<int>(values[i])) {
      end = fmt::format_to(end, FMT_COMPILE("{}"), static_cast<int>(values[i]));
    } else if constexpr (kFullPrecision) {
      end = fmt::format_to(end, FMT_COMPILE("{:.17g}"), values[i]);
    } else {
      end = fmt::format_to(end, FMT_COMPILE("{:g}"), values[i]);
    }
  }
  formatted.resize(end - formatted.data());
  return formatted;
}

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_IO_MODEL_NUMBER_FORMAT_H_
