#ifndef EMA_FS_IO_CONFIG_PARAMETER_STRING_H_
#define EMA_FS_IO_CONFIG_PARAMETER_STRING_H_

#include <string>
#include <vector>

namespace LightGBM::ema_fs {

// Splits the C API's parameter string, which may be null, into "key=value" items. Whitespace separates them, except
// inside a quoted value, inside a list, and around "=".
std::vector<std::string> SplitParameterString(const char* parameters);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_IO_CONFIG_PARAMETER_STRING_H_
