// Line-by-line reading of text files, and parse errors with a file location.
#ifndef EMA_FS_IO_TEXT_LINES_H_
#define EMA_FS_IO_TEXT_LINES_H_

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include <ema_fs/common/strings.h>

namespace LightGBM::ema_fs::text {

// Receives the 1-based line number and the line's content. Returns false to stop the iteration.
using LineVisitor = std::function<bool(int64_t, std::string_view)>;

// Visits every line, including blank ones, without its terminator (LF, CRLF or CR) and without the file's byte-order
// mark. `file_type`, such as "config file", appears in the error message if the file cannot be read.
void ForEachLine(const std::string& path, const char* file_type, const LineVisitor& visit);

// Returns the file's content with LF line endings and no byte-order mark.
std::string ReadText(const std::string& path, const char* file_type);

// NormalizeText applies the same conversion to a string in memory. IsNormalized returns true if none is needed.
bool IsNormalized(std::string_view text);
std::string NormalizeText(std::string_view text);

// Throws an error of the form "path, line 3, column 2: reason". A `line_number` or `column_number` of 0 is omitted.
[[noreturn]] void ThrowParseError(const std::string& path, int64_t line_number, int column_number,
                                  const std::string& reason);

}  // namespace LightGBM::ema_fs::text

#endif  // EMA_FS_IO_TEXT_LINES_H_
