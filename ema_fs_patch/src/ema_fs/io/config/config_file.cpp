#include <ema_fs/io/config/config_file.h>

#include <LightGBM/config.h>
#include <ema_fs/common/number_parser.h>
#include <ema_fs/data/parameters/integer_overflow.h>
#include <ema_fs/io/text/lines.h>
#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

namespace LightGBM::ema_fs::text {
namespace {

// All values of each key, in order of occurrence.
using Settings = std::unordered_map<std::string, std::vector<std::string>>;

struct Setting {
  std::string key, value;
  std::string parameter;  // the canonical name of which `key` may be an alias
};

std::string_view StripQuotes(std::string_view text) {
  text = Trim(text);
  for (const std::string_view quote : {"\"", "'", "“", "”", "‘", "’"}) {
    if (text.substr(0, quote.size()) == quote) text.remove_prefix(quote.size());
    if (text.size() >= quote.size() && text.substr(text.size() - quote.size()) == quote) {
      text.remove_suffix(quote.size());
    }
  }
  return text;
}

// A comment starts at any # outside a quoted value.
std::string_view StripConfigComment(std::string_view line) {
  size_t search_offset = 0;
  const size_t equals_offset = line.find('=');
  if (equals_offset < line.find('#')) {
    const size_t quote_offset = line.find_first_not_of(" \t", equals_offset + 1);
    if (quote_offset != line.npos && (line[quote_offset] == '"' || line[quote_offset] == '\'')) {
      search_offset = line.find(line[quote_offset], quote_offset + 1) + 1;
    }
  }
  return line.substr(0, line.find('#', search_offset));
}

// Matches the section headers and comments of other config formats, which are ignored.
bool IsSectionOrComment(std::string_view line) {
  const bool is_section = line.front() == '[' && line.back() == ']' && line.find_first_of(":=") == line.npos;
  return is_section || line.front() == ';' || line.substr(0, 2) == "//";
}

std::string GetParameterType(const std::string& parameter) {
  // These parameters also accept names, regardless of their declared type.
  if (parameter == "ignore_column" || parameter == "categorical_feature" || parameter == "machines") return "vector";
  const auto type = Config::ParameterTypes().find(parameter);
  return type == Config::ParameterTypes().end() ? "" : type->second;
}

std::string TrimListItems(const std::string& list) {
  std::string trimmed;
  for (const auto& item : Common::Split(list.c_str(), ',')) {
    trimmed.append(trimmed.empty() ? "" : ",").append(StripQuotes(item));
  }
  return trimmed;
}

// Returns a description of `type` if the value does not conform to it, or else null. Config::Set also validates the
// value, but cannot report the line number.
const char* DescribeExpectedType(const Setting& setting, const std::string& type) {
  // The ema_fs_* parameters are validated separately, with messages that state the valid range.
  if (setting.value.empty() || Common::StartsWith(setting.parameter, "ema_fs")) return nullptr;
  const std::string value = ToLowercase(setting.value);
  const bool is_boolean = value == "true" || value == "false" || value == "+" || value == "-";
  int integer;
  if (type == "bool" && !is_boolean) return "true or false";
  if (type == "int" && !Common::AtoiAndCheck(value.c_str(), &integer)) return "an integer";
  if (type == "double" && (is_boolean || !NumberParser().ParseField(value))) {
    return "a number with a point as the decimal separator";
  }
  return nullptr;
}

Setting ParseSetting(std::string_view text, const std::string& source, int64_t line_number) {
  const auto get_column_number = [&](std::string_view part) {
    return line_number ? static_cast<int>(part.data() - text.data()) + 1 : 0;
  };
  const size_t equals_offset = text.find('=');
  const std::string_view key = StripQuotes(text.substr(0, equals_offset));
  Setting setting{ToLowercase(key), "", ""};
  if (equals_offset == text.npos || key.empty() ||
      setting.key.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != key.npos) {
    ThrowParseError(
        source, line_number, get_column_number(key),
        fmt::format("{} is not of the form key=value, with a key of letters, digits and _", Quote(Trim(text))));
  }
  const std::string_view value = StripQuotes(text.substr(equals_offset + 1));
  const auto alias = Config::alias_table().find(setting.key);
  setting.parameter = alias == Config::alias_table().end() ? setting.key : alias->second;
  setting.value = ClampIntegers(setting.parameter, std::string(value));
  const std::string type = GetParameterType(setting.parameter);
  if (Common::StartsWith(type, "vector") && setting.parameter != "interaction_constraints") {
    setting.value = TrimListItems(setting.value);
  }
  if (const char* expected_type = DescribeExpectedType(setting, type)) {
    ThrowParseError(source, line_number, get_column_number(value),
                    fmt::format("{} should be {}, not {}", key, expected_type, Quote(value)));
  }
  return setting;
}

Settings ReadSettings(int argc, char** argv) {
  Settings settings;
  std::unordered_set<std::string> command_line_parameters;
  std::string config_path;
  for (int i = 1; i < argc; ++i) {
    if (Trim(argv[i]).empty()) continue;
    const Setting setting = ParseSetting(argv[i], fmt::format("Argument {}", i), 0);
    settings[setting.key].push_back(setting.value);
    if (command_line_parameters.insert(setting.parameter).second && setting.parameter == "config") {
      config_path = setting.value;
    }
  }
  if (config_path.empty()) return settings;
  ForEachLine(config_path, "config file", [&](int64_t line_number, std::string_view line) {
    line = StripConfigComment(line);
    if (Trim(line).empty() || IsSectionOrComment(Trim(line))) return true;
    const Setting setting = ParseSetting(line, config_path, line_number);
    if (!command_line_parameters.count(setting.parameter)) settings[setting.key].push_back(setting.value);
    return true;
  });
  return settings;
}

}  // namespace

std::unordered_map<std::string, std::string> ReadParameters(int argc, char** argv) {
  const Settings settings = ReadSettings(argc, argv);
  Config::SetVerbosity(settings);
  std::unordered_map<std::string, std::string> params;
  Config::KeepFirstValues(settings, &params);
  ParameterAlias::KeyAliasTransform(&params);
  return params;
}

}  // namespace LightGBM::ema_fs::text
