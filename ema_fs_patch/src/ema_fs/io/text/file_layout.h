// The format of a data file, and iteration over its data rows.
#ifndef EMA_FS_IO_TEXT_FILE_LAYOUT_H_
#define EMA_FS_IO_TEXT_FILE_LAYOUT_H_

#include <ema_fs/io/text/file_head.h>
#include <ema_fs/io/text/lines.h>

#include <cstdint>
#include <string>
#include <vector>

namespace LightGBM::ema_fs::text {

// How to handle a row that contains only delimiters.
enum class EmptyRowMode { kSkip, kKeep };

// The delimiter, column names and column count of a data file, detected from its first rows.
class FileLayout {
 public:
  FileLayout(std::string path, bool has_header);

  // Visits the data rows: the lines after the header that are neither blank nor LibSVM comments.
  void ForEachRow(EmptyRowMode empty_row_mode, const LineVisitor& visit) const;

  // For a file without a header, returns the number of columns, excluding trailing columns that are empty in every row.
  // May read the whole file.
  int CountPopulatedColumns() const;

  // Returns the maximum feature index in the first rows of a LibSVM file, plus one.
  int CountLibSvmFeatures() const;

  // Returns ',' if a field in the first rows has an unambiguous decimal comma and `is_column_used` is true for its
  // column index. Otherwise returns '.'.
  char DetectDecimalSeparator(const std::function<bool(int)>& is_column_used) const;

  // Returns the error message for a row whose `num_fields` differs from num_columns.
  std::string FormatFieldCountError(int num_fields) const;

  bool is_libsvm() const { return delimiter == kLibSvmDelimiter; }

  std::string path;
  char delimiter = 0;
  std::vector<std::string> column_names;  // empty if the file has no header
  int64_t header_line_number = 0;
  int64_t first_row_line_number = 0;
  int num_columns = 0;           // names in the header, or else fields in the first row
  bool libsvm_has_label = true;  // detected from the first row

 private:
  void ReadHeader(std::string_view header, std::string_view first_row);

  FileHead head_;
};

}  // namespace LightGBM::ema_fs::text

#endif  // EMA_FS_IO_TEXT_FILE_LAYOUT_H_
