#include <ema_fs/io/text/sidecar_files.h>

#include <ema_fs/common/number_parser.h>
#include <ema_fs/io/text/fields.h>
#include <ema_fs/io/text/lines.h>
#include <fmt/format.h>

#include <cmath>
#include <filesystem>
#include <utility>

namespace LightGBM::ema_fs::text {

SidecarFileReader::SidecarFileReader(std::string path, ContentType content_type)
    : path_(std::move(path)), content_type_(content_type) {}

void SidecarFileReader::ReadAllLines() {
  if (std::error_code ignored; !std::filesystem::exists(path_, ignored)) return;
  const NumberParser number_parser;
  double total_query_size = 0;
  int num_columns = content_type_ == kScores ? 0 : 1;
  ForEachLine(path_, "file", [&](int64_t line_number, std::string_view line) {
    std::string& normalized = lines_.emplace_back(line);
    double value;
    if (const char* end = number_parser.ScanNumber(normalized.c_str(), &value);
        end && !*end && num_columns == 1 && content_type_ != kQuerySizes) {
      return true;
    }
    normalized.clear();
    if (HasNoValues(line)) {
      lines_.pop_back();
      return true;
    }
    if (content_type_ == kPositions) {  // a position id can be any string
      const auto fields = SplitFields(line, ',');
      normalized = CountPopulatedFields(fields) == 1 ? fields[0] : Trim(line);
      return true;
    }
    const auto fields = SplitFields(line, DetectDelimiter(line).delimiter);
    const int num_fields = CountPopulatedFields(fields);
    if (num_columns == 0) num_columns = num_fields;
    if (num_fields != num_columns) {
      ThrowParseError(path_, line_number, std::min(num_fields, num_columns) + 1,
                      fmt::format("{} has {} value(s), expected {}. The decimal separator must be a point", Quote(line),
                                  num_fields, num_columns));
    }
    for (int i = 0; i < num_columns; ++i) {
      value = number_parser.ParseField(fields[i]).value_or(NAN);
      const bool is_boolean = ToLowercase(fields[i]) == "true" || ToLowercase(fields[i]) == "false";
      if (std::isnan(value) || is_boolean) {
        ThrowParseError(path_, line_number, i + 1,
                        fmt::format("{} is not a number{}", Quote(fields[i]),
                                    lines_.size() == 1 ? ". This file must have no header" : ""));
      }
      if (content_type_ != kQuerySizes) {
        normalized.append(i ? "\t" : "").append(fields[i]);
      } else if (value >= 0 && (total_query_size += value) <= INT32_MAX &&
                 std::fabs(value - std::round(value)) < 1e-6) {
        normalized = std::to_string(std::lround(value));
      } else {
        ThrowParseError(path_, line_number, i + 1, fmt::format("{} is not a valid query size", Quote(fields[i])));
      }
    }
    return true;
  });
}

void CheckSidecarRowCount(const std::string& data_path, const char* suffix, int64_t num_sidecar_rows,
                          int64_t num_data_rows) {
  if (data_path.empty() || num_sidecar_rows == num_data_rows) return;
  if (std::string_view(suffix) == ".init") {  // num_sidecar_rows counts one value per row and class
    SidecarFileReader score_reader(data_path + suffix, SidecarFileReader::kScores);
    score_reader.ReadAllLines();
    num_sidecar_rows = static_cast<int64_t>(score_reader.Lines().size());
  }
  const std::string mismatch_message =
      fmt::format("{}{} covers {} rows, but the data has {}", data_path, suffix, num_sidecar_rows, num_data_rows);
  ForEachLine(data_path, "data file", [&](int64_t line_number, std::string_view line) {
    if (num_sidecar_rows > num_data_rows && HasNoValues(line) && DetectDelimiter(line).num_fields > 1) {
      ThrowParseError(data_path, line_number, 1,
                      "the row is empty, and " + mismatch_message + " with values. Delete empty rows from both files");
    }
    return true;
  });
  ThrowParseError(data_path, 0, 0, mismatch_message);
}

}  // namespace LightGBM::ema_fs::text
