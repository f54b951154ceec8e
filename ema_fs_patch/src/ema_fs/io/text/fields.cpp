#include <ema_fs/io/text/fields.h>

#include <ema_fs/common/number_parser.h>
#include <ema_fs/io/text/lines.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace LightGBM::ema_fs::text {

Field ParseFirstField(std::string_view line, char delimiter) {
  const auto find_field_end = [&](size_t offset) { return std::min(line.find(delimiter, offset), line.size()); };
  const size_t open_quote = line.find_first_not_of(' ');
  if (open_quote != line.npos && line[open_quote] == '"') {
    size_t close_quote = line.find('"', open_quote + 1);
    while (close_quote != line.npos && line.substr(close_quote, 2) == "\"\"") {
      close_quote = line.find('"', close_quote + 2);
    }
    if (close_quote != line.npos) {
      const size_t end = find_field_end(close_quote);
      if (Trim(line.substr(close_quote + 1, end - close_quote - 1)).empty()) {
        return {Trim(line.substr(open_quote + 1, close_quote - open_quote - 1)), end};
      }
    }
  }
  const size_t end = find_field_end(0);
  return {Trim(line.substr(0, end)), end};
}

std::vector<std::string_view> SplitFields(std::string_view line, char delimiter) {
  std::vector<std::string_view> fields;
  while (true) {
    const Field field = ParseFirstField(line, delimiter);
    fields.push_back(field.value);
    if (field.end == line.size()) return fields;
    line.remove_prefix(field.end + 1);
  }
}

int CountPopulatedFields(const std::vector<std::string_view>& fields) {
  int num_fields = static_cast<int>(fields.size());
  while (num_fields > 0 && fields[num_fields - 1].empty()) --num_fields;
  return num_fields;
}

DelimiterStats DetectDelimiter(std::string_view line) {
  DelimiterStats best_stats{};
  for (const char delimiter : {',', '|', ';', '\t'}) {
    if (delimiter != ',' && line.find(delimiter) == line.npos) continue;
    DelimiterStats stats{delimiter, 0, 0, 0};
    for (const std::string_view field : SplitFields(line, delimiter)) {
      const auto value = NumberParser(false, field.find(',') == field.npos ? '.' : ',').ParseField(field);
      ++stats.num_fields;
      stats.num_non_empty_fields += !field.empty();
      stats.num_numeric_fields += value && !std::isnan(*value);
    }
    if (delimiter == ',' ||
        (stats.num_fields > 1 && std::pair(stats.num_numeric_fields, stats.num_fields) >=
                                     std::pair(best_stats.num_numeric_fields, best_stats.num_fields))) {
      best_stats = stats;
    }
  }
  return best_stats;
}

bool HasNoValues(std::string_view line) {
  if (!line.empty() && IsDigit(line[0])) return false;
  return Trim(line).find_first_not_of(" \t;|,\"") == line.npos;
}

}  // namespace LightGBM::ema_fs::text
