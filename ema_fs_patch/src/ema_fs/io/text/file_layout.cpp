#include <ema_fs/io/text/file_layout.h>

#include <ema_fs/common/number_parser.h>
#include <ema_fs/io/text/fields.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace LightGBM::ema_fs::text {

FileLayout::FileLayout(std::string file_path, bool has_header)
    : path(std::move(file_path)), head_(ReadFileHead(path, has_header)) {
  const std::string& row = head_.rows[0].content;
  delimiter = head_.delimiter;
  header_line_number = head_.header.number;
  first_row_line_number = head_.rows[0].number;
  if (is_libsvm()) {
    libsvm_has_label = StripComment(row).find(':') >= StripComment(row).find_first_of(" \t");
  } else {
    num_columns = static_cast<int>(SplitFields(row, delimiter).size());
  }
  if (has_header) ReadHeader(head_.header.content, row);
}

void FileLayout::ReadHeader(std::string_view header, std::string_view first_row) {
  // LightGBM allows the header to use a different delimiter from the data rows.
  const bool uses_row_delimiter = !is_libsvm() && header.find(delimiter) != header.npos;
  const auto fields = SplitFields(header, uses_row_delimiter ? delimiter : DetectDelimiter(header).delimiter);
  column_names.assign(fields.begin(), fields.begin() + CountPopulatedFields(fields));
  if (column_names.empty()) ThrowParseError(path, header_line_number, 1, "the header has no names");
  const int num_row_fields = std::exchange(num_columns, static_cast<int>(column_names.size()));
  if (!is_libsvm() &&
      (num_row_fields < num_columns || CountPopulatedFields(SplitFields(first_row, delimiter)) > num_columns)) {
    ThrowParseError(
        path, header_line_number, std::min(num_columns, num_row_fields) + 1,
        fmt::format("the header {} names {} column(s), but line {} has {} field(s). Name every column, or if this "
                    "line is a title above rows without a header, set header=false",
                    Quote(header), num_columns, first_row_line_number, num_row_fields));
  }
}

char FileLayout::DetectDecimalSeparator(const std::function<bool(int)>& is_column_used) const {
  if (delimiter == ',' || is_libsvm()) return '.';
  for (const Line& row : head_.rows) {
    if (row.content.find(',') == row.content.npos) continue;
    const auto fields = SplitFields(row.content, delimiter);
    for (size_t i = 0; i < fields.size(); ++i) {
      if (is_column_used(static_cast<int>(i)) && HasUnambiguousDecimalComma(fields[i])) return ',';
    }
  }
  return '.';
}

void FileLayout::ForEachRow(EmptyRowMode empty_row_mode, const LineVisitor& visit) const {
  const bool keeps_empty_rows = empty_row_mode == EmptyRowMode::kKeep;
  const bool row_can_be_blank = keeps_empty_rows && (is_libsvm() ? !libsvm_has_label : num_columns == 1);
  int64_t blank_line_number = 0;
  ForEachLine(path, "data file", [&](int64_t line_number, std::string_view line) {
    if (line_number <= head_.num_preamble_lines || (is_libsvm() && IsComment(line))) return true;
    if (HasNoValues(line)) {
      const bool has_fields = line.find(delimiter) != line.npos || line.find('"') != line.npos;
      if (!has_fields && !blank_line_number) blank_line_number = line_number;
      if (!has_fields || !keeps_empty_rows) return true;
    }
    if (row_can_be_blank && blank_line_number) {
      ThrowParseError(
          path, blank_line_number, 1,
          fmt::format("the blank line is ambiguous: it could be a row of missing values. Delete it, or write {} in it",
                      is_libsvm() ? "0:0" : "NaN"));
    }
    return visit(line_number, line);
  });
}

int FileLayout::CountPopulatedColumns() const {
  int num_populated_columns = 0;
  ForEachRow(EmptyRowMode::kSkip, [&](int64_t, std::string_view row) {
    // Fast path: few rows increase the count, and trailing delimiters rule out most without splitting the row.
    const size_t last_value_offset = row.find_last_not_of(delimiter);
    if (num_columns - static_cast<int>(row.size() - 1 - last_value_offset) > num_populated_columns) {
      num_populated_columns = std::max(num_populated_columns, CountPopulatedFields(SplitFields(row, delimiter)));
    }
    return num_populated_columns < num_columns;
  });
  return std::min(num_populated_columns, num_columns);
}

int FileLayout::CountLibSvmFeatures() const {
  // These limits match LightGBM's. The count is stored in the model unless the bin construction sample contains a
  // higher index.
  constexpr int kMaxSampledRows = 8192, kMaxRowsWithoutNewIndex = 128;
  int max_index = 0, row_index = 0, max_index_row = 0;
  ForEachRow(EmptyRowMode::kSkip, [&](int64_t, std::string_view row) {
    row = StripComment(row);
    for (size_t colon_offset = row.find(':'); colon_offset != row.npos;
         colon_offset = row.find(':', colon_offset + 1)) {
      size_t begin = colon_offset;
      while (begin > 0 && row[begin - 1] == ' ') --begin;
      while (begin > 0 && IsDigit(row[begin - 1])) --begin;
      int index;
      if (ScanIndex(row.data() + begin, &index) && index > max_index) {
        max_index = index;
        max_index_row = row_index;
      }
    }
    return row_index++ - max_index_row < kMaxRowsWithoutNewIndex && row_index < kMaxSampledRows;
  });
  return max_index + 1;
}

std::string FileLayout::FormatFieldCountError(int num_fields) const {
  return fmt::format("the row has {} field(s), but {}line {} has {}", num_fields,
                     header_line_number ? "the header on " : "",
                     header_line_number ? header_line_number : first_row_line_number, num_columns);
}

}  // namespace LightGBM::ema_fs::text
