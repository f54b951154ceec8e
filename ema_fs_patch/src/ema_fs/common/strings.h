#ifndef EMA_FS_COMMON_STRINGS_H_
#define EMA_FS_COMMON_STRINGS_H_

#include <string>
#include <string_view>
#include <unordered_map>

namespace LightGBM::ema_fs {

using StringMap = std::unordered_map<std::string, std::string>;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// Returns whether `text` had the prefix.
bool RemovePrefix(std::string_view* text, std::string_view prefix);

// Removes white space and no-break spaces at both ends, and leading byte-order marks.
std::string_view Trim(std::string_view text);

// Converts ASCII letters only.
std::string ToLowercase(std::string_view text);

// Formats user input for an error message: quoted, truncated, and valid UTF-8.
std::string Quote(std::string_view text);

// Replaces spaces by underscores, as a Dataset does.
std::string NormalizeFeatureName(std::string_view name);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_COMMON_STRINGS_H_
