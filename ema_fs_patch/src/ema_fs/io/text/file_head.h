// Analyzes the first lines of a data file to detect the title lines, the header and the delimiter.
#ifndef EMA_FS_IO_TEXT_FILE_HEAD_H_
#define EMA_FS_IO_TEXT_FILE_HEAD_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace LightGBM::ema_fs::text {

// The value of FileHead::delimiter that denotes the LibSVM format.
constexpr char kLibSvmDelimiter = ':';

struct Line {
  int64_t number = 0;
  std::string content;
};

struct FileHead {
  char delimiter = 0;              // or kLibSvmDelimiter
  Line header;                     // its number is 0 if the file has no header
  std::vector<Line> rows;          // a sample of the first rows that contain values
  int64_t num_preamble_lines = 0;  // lines up to and including the titles and the header
};

// Skips title lines. A title line has no numeric field and at most half as many fields as the header, or a single field
// if `has_header` is false. The delimiter is detected from the header. If there is no header, or the first row does not
// contain the header's delimiter, it is detected from the first row.
FileHead ReadFileHead(const std::string& path, bool has_header);

bool IsComment(std::string_view line);
std::string_view StripComment(std::string_view line);

}  // namespace LightGBM::ema_fs::text

#endif  // EMA_FS_IO_TEXT_FILE_HEAD_H_
