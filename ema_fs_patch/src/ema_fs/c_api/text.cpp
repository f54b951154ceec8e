// Exposes the text reader's dialect detection and number parsing to lightgbm-compare.
#include <ema_fs/c_api/results.h>
#include <ema_fs/common/number_parser.h>
#include <ema_fs/io/text/fields.h>
#include <ema_fs/io/text/file_head.h>
#include <ema_fs/io/text/lines.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <string_view>

namespace LightGBM::ema_fs {
namespace {

// Returns the decimal separator of most numbers outside `string_columns`. Unlike in FileLayout, a single field
// is not sufficient, because a categorical column may contain a value such as "1,5".
char DetectDecimalSeparator(const std::string& path, const text::FileHead& head,
                            const std::set<std::string_view>& string_columns) {
  if (head.delimiter == ',') return '.';
  constexpr size_t kMaxSampledNumbers = 1000;
  const auto names = text::SplitFields(head.header.content, head.delimiter);
  size_t num_with_comma = 0, num_with_point = 0;
  text::ForEachLine(path, "data file", [&](int64_t line_number, std::string_view line) {
    if (line_number <= head.header.number || line.find_first_of(",.") == line.npos) return true;
    const auto fields = text::SplitFields(line, head.delimiter);
    for (size_t i = 0; i < fields.size(); ++i) {
      if (i < names.size() && string_columns.count(names[i])) continue;
      // Ambiguous numbers such as 1,250 and 1.250 count for neither separator.
      std::string with_comma(fields[i]);
      std::replace(with_comma.begin(), with_comma.end(), '.', ',');
      if (HasUnambiguousDecimalComma(with_comma)) ++(with_comma == fields[i] ? num_with_comma : num_with_point);
    }
    return num_with_comma + num_with_point < kMaxSampledNumbers;
  });
  return num_with_comma > 0 && num_with_comma >= num_with_point ? ',' : '.';
}

}  // namespace

// Detects the 1-based line number of the header, the delimiter and the decimal separator of a UTF-8 CSV file.
// The columns named in `string_columns` do not affect the decimal separator.
LIGHTGBM_C_EXPORT int LGBM_EmaFsDetectDialect(const char* filename, const char* const* string_columns,
                                              int num_string_columns, int64_t* out_header_line_number,
                                              char* out_delimiter, char* out_decimal_separator) {
  return TranslateExceptions([&] {
    const text::FileHead head = text::ReadFileHead(filename, true);
    *out_header_line_number = head.header.number;
    *out_delimiter = head.delimiter;
    *out_decimal_separator =
        DetectDecimalSeparator(filename, head, {string_columns, string_columns + num_string_columns});
  });
}

// Parses `count` fields as numbers. A missing value is valid and yields NaN.
LIGHTGBM_C_EXPORT int LGBM_EmaFsParseNumbers(const char* const* fields, int64_t count, char decimal_separator,
                                             double* out_values, int8_t* out_is_valid) {
  return TranslateExceptions([&] {
    const NumberParser parser(true, decimal_separator);
    for (int64_t i = 0; i < count; ++i) {
      const auto value = parser.ParseField(fields[i]);
      out_values[i] = value.value_or(NAN);
      out_is_valid[i] = value.has_value();
    }
  });
}

}  // namespace LightGBM::ema_fs
