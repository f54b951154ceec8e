#include <ema_fs/io/text/file_head.h>

#include <ema_fs/common/number_parser.h>
#include <ema_fs/io/text/fields.h>
#include <ema_fs/io/text/lines.h>

#include <algorithm>

namespace LightGBM::ema_fs::text {
namespace {

constexpr size_t kNumSampledLines = 32;

// Distinguishes LibSVM index:value pairs from a delimited row that contains a time such as 12:30.
bool HasLibSvmPairs(std::string_view line) {
  line = StripComment(line);
  const size_t colon_offset = line.find(':');
  if (colon_offset == line.npos || line.find_first_of(",;|\"") != line.npos) return false;
  const auto fields = SplitFields(line, '\t');
  return line.find_first_not_of("0123456789+-.eE \t") >= colon_offset &&
         std::all_of(fields.begin() + 1, fields.end(),
                     [](auto field) { return field.empty() || field.find(':') != field.npos; });
}

// Returns the index in `lines` of the header, or of the first data row if `has_header` is false.
size_t CountTitleLines(const std::vector<Line>& lines, bool has_header) {
  std::vector<int> field_counts;  // non-empty fields of each line before the first numeric line
  for (const Line& line : lines) {
    const DelimiterStats stats = DetectDelimiter(line.content);
    if (stats.num_numeric_fields > 0 && !IsComment(line.content)) break;
    field_counts.push_back(stats.num_non_empty_fields);
  }
  int min_num_fields = 2;
  if (has_header && !field_counts.empty()) {
    min_num_fields = std::max(1, *std::max_element(field_counts.begin(), field_counts.end()) / 2 + 1);
  } else if (has_header) {
    return 0;
  } else if (field_counts.size() == lines.size() ||
             DetectDelimiter(lines[field_counts.size()].content).num_fields < 2) {
    return std::find_if_not(lines.begin(), lines.end(), [](const Line& line) { return IsComment(line.content); }) -
           lines.begin();
  }
  // A data row whose values are all missing is not a title line.
  size_t line_index = 0;
  const auto starts_with_value = [](const Line& line) {
    return NumberParser().ParseField(ParseFirstField(line.content, DetectDelimiter(line.content).delimiter).value);
  };
  while (line_index < field_counts.size() && field_counts[line_index] < min_num_fields &&
         (has_header || !starts_with_value(lines[line_index]))) {
    ++line_index;
  }
  return line_index;
}

}  // namespace

bool IsComment(std::string_view line) {
  line = Trim(line);
  return line.substr(0, 1) == "#" && ToLowercase(line.substr(0, 4)) != "#n/a";
}

std::string_view StripComment(std::string_view line) { return Trim(line.substr(0, line.find('#'))); }

FileHead ReadFileHead(const std::string& path, bool has_header) {
  FileHead head;
  std::vector<Line>& lines = head.rows;
  Line empty_row;
  size_t num_comment_lines = 0;
  ForEachLine(path, "data file", [&](int64_t line_number, std::string_view line) {
    if (line_number == 1 && line.size() == 5 &&
        ToLowercase(line.substr(0, 4)) == "sep=") {  // Excel's delimiter directive
      head.delimiter = line[4];
      head.num_preamble_lines = line_number;
    } else if (!HasNoValues(line)) {
      lines.push_back({line_number, std::string(line)});
      num_comment_lines += IsComment(line);
    } else if (DetectDelimiter(line).num_fields > 1) {
      empty_row = {line_number, std::string(line)};
    }
    return lines.size() < kNumSampledLines + std::min(num_comment_lines, 100 * kNumSampledLines);
  });

  const auto is_libsvm_row = [](const Line& line) { return HasLibSvmPairs(line.content); };
  const auto is_delimited_row = [](const Line& line) {
    return !IsComment(line.content) && !HasLibSvmPairs(line.content) && DetectDelimiter(line.content).num_fields > 1;
  };
  const auto num_libsvm_rows = std::count_if(lines.begin(), lines.end(), is_libsvm_row);
  if (!head.delimiter && num_libsvm_rows > 0 &&
      num_libsvm_rows + has_header > std::count_if(lines.begin(), lines.end(), is_delimited_row)) {
    head.delimiter = kLibSvmDelimiter;
    lines.erase(std::remove_if(lines.begin(), lines.end(), [](const Line& line) { return IsComment(line.content); }),
                lines.end());
  } else if (const size_t num_title_lines = CountTitleLines(lines, has_header)) {
    head.num_preamble_lines = lines[num_title_lines - 1].number;
    lines.erase(lines.begin(), lines.begin() + num_title_lines);
  }
  if (has_header && !lines.empty()) {
    head.header = lines[0];
    head.num_preamble_lines = head.header.number;
    lines.erase(lines.begin());
  }
  if (lines.empty() && empty_row.number > head.num_preamble_lines) lines.push_back(empty_row);
  if (lines.empty()) ThrowParseError(path, 0, 0, "the file has no rows of data");
  if (!head.delimiter) {
    head.delimiter = DetectDelimiter(head.header.content).delimiter;
    if (!has_header || SplitFields(lines[0].content, head.delimiter).size() == 1) {
      head.delimiter = DetectDelimiter(lines[0].content).delimiter;
    }
  }
  return head;
}

}  // namespace LightGBM::ema_fs::text
