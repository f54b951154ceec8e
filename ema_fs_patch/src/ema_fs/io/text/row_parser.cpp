#include <ema_fs/io/text/row_parser.h>

#include <ema_fs/io/text/fields.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace LightGBM::ema_fs::text {
namespace {

// Labels and weights are stored as float32.
bool IsInFloatRange(double value) { return std::fabs(value) <= std::numeric_limits<float>::max(); }
const char* DescribeInvalidValue(double value) {
  return std::isnan(value) ? "missing" : "infinite, or too large for a float";
}

struct RowParseError {
  int column_number;  // 1-based
  std::string reason;
  bool may_be_header = false;  // a header or title line would cause this error
};

bool IsTokenTerminator(char c) { return c == ' ' || c == '\t' || c == '\0'; }

std::string_view GetToken(const char* cursor) { return {cursor, std::strcspn(cursor, " \t")}; }

std::string FormatInvalidNumberError(std::string_view field, char decimal_separator) {
  const char* hint = "";
  if (decimal_separator == ',' && field.find('.') != field.npos) {
    hint = ". Other fields use a decimal comma, so this one must not contain a point";
  } else if (field.find(',') != field.npos) {
    hint = ". Write numbers with a decimal point and without thousands separators";
  }
  return fmt::format("{} is not a number{}", Quote(field), hint);
}

// Parses the token at `cursor` into `value`, and returns a pointer to its end.
const char* ParseToken(const NumberParser& number_parser, const char* cursor, int column_number, double* value) {
  *value = NAN;
  const char* end = ScanNan(cursor);
  if (!end) end = number_parser.ScanNumber(cursor, value);
  if (end && IsTokenTerminator(*end)) return end;
  const std::string_view token = GetToken(cursor);
  const auto number = number_parser.ParseField(Trim(token));
  if (!number || token.empty()) throw RowParseError{column_number, FormatInvalidNumberError(token, '.'), true};
  *value = *number;
  return cursor + token.size();
}

}  // namespace

RowParser::RowParser(const FileLayout& layout, ColumnMapping mapping, EmptyRowMode empty_row_mode,
                     bool precise_float_parser)
    : layout_(layout),
      mapping_(std::move(mapping)),
      empty_row_mode_(empty_row_mode),
      number_parser_(precise_float_parser, layout.DetectDecimalSeparator([this](size_t i) {
        return i < mapping_.specs.size() && mapping_.specs[i].allowed_values != ColumnSpec::kAnyString;
      })) {}

void RowParser::ParseOneLine(const char* row, SparseFeatures* features, double* label) const {
  if (layout_.is_libsvm()) {
    ParseLibSvmRow(row, features, label);
  } else {
    ParseDelimitedRow(row, features, label);
  }
}

void RowParser::ParseDelimitedRow(std::string_view row, SparseFeatures* features, double* label) const {
  const char delimiter = layout_.delimiter;
  const int num_columns = static_cast<int>(mapping_.specs.size());
  const char* cursor = row.data();
  const char* const row_end = cursor + row.size();
  for (int i = 0; i < num_columns; ++i) {
    if (cursor > row_end) throw RowParseError{i + 1, layout_.FormatFieldCountError(i)};
    const ColumnSpec column = mapping_.specs[i];
    if (cursor[0] == '0' && cursor[1] == delimiter && column.feature_index != ColumnSpec::kLabel) {
      cursor += 2;
      continue;
    }
    while (*cursor == ' ' && delimiter != ' ') ++cursor;
    double value = NAN;
    const char* end = nullptr;
    if (column.allowed_values != ColumnSpec::kNumber) end = *cursor == delimiter ? cursor : ScanNan(cursor);
    if (!end) end = number_parser_.ScanNumber(cursor, &value);
    if (!end || (*end != delimiter && end != row_end)) {
      const Field field = ParseFirstField({cursor, static_cast<size_t>(row_end - cursor)}, delimiter);
      value = ParseField(field.value, i);
      end = cursor + field.end;
    }
    cursor = end + 1;
    if (column.feature_index >= 0) {
      if (!(std::fabs(value) <= kZeroThreshold)) features->emplace_back(column.feature_index, value);
    } else if (column.feature_index == ColumnSpec::kLabel) {
      *label = value;
    }
  }
  if (cursor < row_end) {
    const auto extra_fields = SplitFields({cursor, static_cast<size_t>(row_end - cursor)}, delimiter);
    if (const int num_extra_fields = CountPopulatedFields(extra_fields)) {
      throw RowParseError{num_columns + num_extra_fields,
                          layout_.FormatFieldCountError(num_columns + num_extra_fields)};
    }
  }
}

double RowParser::ParseField(std::string_view field, int column_index) const {
  const ColumnSpec column = mapping_.specs[column_index];
  const auto value = number_parser_.ParseField(field);
  if (column.allowed_values == ColumnSpec::kAnyString) return value.value_or(NAN);
  if (!value) {
    const std::string prefix =
        layout_.column_names.empty() ? "" : fmt::format("in column {}, ", Quote(layout_.column_names[column_index]));
    throw RowParseError{column_index + 1, prefix + FormatInvalidNumberError(field, number_parser_.decimal_separator()),
                        true};
  }
  if (column.allowed_values == ColumnSpec::kNumber && !IsInFloatRange(*value)) {
    const char* role = column.feature_index == ColumnSpec::kLabel      ? "label"
                       : column.feature_index == mapping_.weight_index ? "weight"
                                                                       : "query";
    throw RowParseError{column_index + 1, fmt::format("the {} is {}", role, DescribeInvalidValue(*value)), true};
  }
  return *value;
}

void RowParser::ParseLibSvmRow(const char* cursor, SparseFeatures* features, double* label) const {
  int column_number = 1;
  cursor = Common::SkipSpaceAndTab(cursor);
  if (!layout_.libsvm_has_label && mapping_.requires_label) throw RowParseError{column_number, "the label is missing"};
  if (layout_.libsvm_has_label) {
    cursor = ParseToken(number_parser_, cursor, column_number, label);
    if (mapping_.requires_label && !IsInFloatRange(*label)) {
      throw RowParseError{column_number, fmt::format("the label is {}", DescribeInvalidValue(*label))};
    }
    ++column_number;
  }
  const size_t first_offset = features->size();
  bool is_ascending = true;
  for (int previous_index = -1; *(cursor = Common::SkipSpaceAndTab(cursor)) && *cursor != '#'; ++column_number) {
    int index;
    double value;
    const char* colon = ScanIndex(cursor, &index);
    if (!colon || *(colon = Common::SkipSpaceAndTab(colon)) != ':') {
      const bool is_query = GetToken(cursor).substr(0, 4) == "qid:";
      throw RowParseError{column_number, fmt::format("{} is not an index:value pair, as the LibSVM format requires{}",
                                                     Quote(GetToken(cursor)),
                                                     is_query ? ". Specify the query sizes in a .query file" : "")};
    }
    cursor = ParseToken(libsvm_value_parser_, Common::SkipSpaceAndTab(colon + 1), column_number, &value);
    if (!mapping_.specs.empty()) {
      index = index < static_cast<int>(mapping_.specs.size()) ? mapping_.specs[index].feature_index : -1;
    }
    if (index < 0) continue;
    if (index >= mapping_.index_limit) {
      throw RowParseError{column_number,
                          fmt::format("the index {} exceeds the limit of {} features. Renumber the features", index,
                                      mapping_.index_limit)};
    }
    features->emplace_back(index, value);
    is_ascending &= std::exchange(previous_index, index) < index;
  }
  if (is_ascending) return;
  std::sort(features->begin() + first_offset, features->end(),
            [](const auto& a, const auto& b) { return a.first < b.first; });
  const auto duplicate = std::adjacent_find(features->begin() + first_offset, features->end(),
                                            [](const auto& a, const auto& b) { return a.first == b.first; });
  if (duplicate != features->end()) {
    throw RowParseError{0, fmt::format("feature {} occurs more than once", duplicate->first)};
  }
}

void RowParser::RunWithErrorLocation(const std::function<void()>& parse_rows) const {
  try {
    parse_rows();
  } catch (const RowParseError& error) {
    SparseFeatures features;
    ForEachRow([&](int64_t line_number, std::string_view row) {
      try {
        double label;
        features.clear();
        ParseOneLine(std::string(row).c_str(), &features, &label);
      } catch (RowParseError& first_error) {
        if (first_error.may_be_header && line_number == layout_.first_row_line_number) {
          first_error.reason += layout_.header_line_number ? ". Only one header line is supported"
                                                           : ". If this line is a header, set header=true";
        }
        ThrowParseError(layout_.path, line_number, first_error.column_number, first_error.reason);
      }
      return true;
    });
    ThrowParseError(layout_.path, 0, error.column_number, error.reason);
  }
}

void RowParser::ForEachBatch(const std::function<bool()>& row_filter,
                             const std::function<void(const std::vector<std::string>&)>& visit) const {
  std::vector<std::string> batch;
  size_t num_rows = 0, num_bytes = 0;
  const auto flush_batch = [&] {
    batch.resize(std::exchange(num_rows, 0));
    num_bytes = 0;
    visit(batch);
  };
  ForEachRow([&](int64_t, std::string_view row) {
    if (!row_filter()) return true;
    if (num_rows == batch.size()) batch.emplace_back();
    batch[num_rows++] = row;
    num_bytes += row.size() + sizeof(std::string);
    if (num_bytes >= kBatchBytes) flush_batch();
    return true;
  });
  if (num_rows > 0) flush_batch();
}

}  // namespace LightGBM::ema_fs::text
