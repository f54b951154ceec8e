#include <ema_fs/data/parameters/normalize.h>

#include <LightGBM/config.h>
#include <ema_fs/common/number_parser.h>
#include <ema_fs/common/strings.h>
#include <ema_fs/data/parameters/integer_overflow.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <utility>

namespace LightGBM::ema_fs {
namespace {

constexpr std::string_view kOpeningBrackets = "[({", kClosingBrackets = "])}";

// Accepts lists as Python, JSON and NumPy format them.
std::vector<std::string> SplitList(const std::string& value) {
  return Common::Split(value.c_str(), ", \t\n\r[](){}'\"");
}

std::optional<int> ParseInteger(const std::string& item) {
  const std::optional<double> number = NumberParser(true).ParseField(item);
  if (!number || !std::isfinite(*number) || *number != std::floor(*number)) return std::nullopt;
  return static_cast<int>(std::clamp<double>(*number, -INT_MAX, INT_MAX));
}

std::string NormalizeNumberList(const std::string& name, const std::string& value, bool is_integer_list) {
  std::vector<std::string> items = SplitList(value);
  for (std::string& item : items) {
    const auto check_item = [&](bool condition, const char* expected) {
      if (!condition) Log::Fatal("Parameter %s should contain %s, got %s", name.c_str(), expected, Quote(item).c_str());
    };
    if (!is_integer_list && !IsBooleanLiteral(item)) {
      check_item(!std::isnan(NumberParser(true).ParseField(item).value_or(NAN)), "numbers");
      continue;
    }
    const std::optional<int> integer = ParseInteger(item);
    if (name == "monotone_constraints") check_item(integer && std::abs(*integer) <= 1, "only -1, 0 and 1");
    check_item(integer.has_value(), "integers");
    item = std::to_string(*integer);
  }
  return Common::Join(items, ",");
}

std::string NormalizeMonotoneMethod(const std::string& value) {
  const std::string method = ToLowercase(value);
  if (method != "basic" && method != "intermediate" && method != "advanced") {
    Log::Fatal("Parameter monotone_constraints_method should be basic, intermediate or advanced, got %s",
               Quote(value).c_str());
  }
  return method;
}

std::string NormalizeValue(const std::string& name, const std::string& type, const std::string& value) {
  if (name == "metric") return Common::Join(SplitList(value), ",");
  if (name == "monotone_constraints_method") return NormalizeMonotoneMethod(value);
  if (name == "interaction_constraints") return FormatFeatureGroups(ParseFeatureGroups(value));
  if (name == "categorical_feature" || name == "ignore_column") {
    // These parameters also accept names, which DatasetLoader validates.
    const auto indices = ParseColumnIndices(value);
    return indices ? Common::Join(*indices, ",") : value;
  }
  if (type == "vector<int>" || type == "vector<double>") return NormalizeNumberList(name, value, type == "vector<int>");
  // A model file stores each parameter on one line.
  if (value.find_first_of("\r\n") != value.npos) Log::Fatal("Parameter %s contains a line break", name.c_str());
  return value;
}

}  // namespace

StringMap NormalizeParameters(StringMap params) {
  for (auto& [name, value] : params) {
    const auto type = Config::ParameterTypes().find(name);
    if (type == Config::ParameterTypes().end() || value.empty()) continue;
    value = ClampIntegers(name, NormalizeValue(name, type->second, value));
  }
  return params;
}

std::optional<std::vector<int>> ParseColumnIndices(const std::string& value) {
  std::vector<int> indices;
  for (const std::string& item : SplitList(value)) {
    const std::optional<int> index = ParseInteger(item);
    if (!index || IsBooleanLiteral(item)) return std::nullopt;
    indices.push_back(*index);
  }
  return indices;
}

std::vector<std::vector<std::string>> ParseFeatureGroups(const std::string& value) {
  struct OpenList {
    char closing_bracket;
    bool has_sublists;
    std::vector<std::string> items;
  };
  const auto check_syntax = [&](bool condition) {
    if (condition) return;
    Log::Fatal("Parameter interaction_constraints should be a list of lists of features, such as [0,1],[2,3], got %s",
               Quote(value).c_str());
  };
  std::vector<std::vector<std::string>> groups;
  std::vector<OpenList> stack;
  for (std::string_view remaining = value; !(remaining = Trim(remaining)).empty();) {
    size_t length = 1;
    if (const size_t bracket_index = kOpeningBrackets.find(remaining.front()); bracket_index != remaining.npos) {
      if (!stack.empty()) stack.back().has_sublists = true;
      stack.push_back({kClosingBrackets[bracket_index], false, {}});
    } else if (!stack.empty() && remaining.front() == stack.back().closing_bracket) {
      check_syntax(!stack.back().has_sublists || stack.back().items.empty());
      if (!stack.back().items.empty()) groups.push_back(std::move(stack.back().items));
      stack.pop_back();
    } else if (remaining.front() != ',') {
      check_syntax(!stack.empty());
      // Parentheses may be part of a name, so only the closing bracket of the innermost list ends an item.
      length = std::min({remaining.find(','), remaining.find(stack.back().closing_bracket), remaining.size()});
      stack.back().items.push_back(Common::RemoveQuotationSymbol(std::string(Trim(remaining.substr(0, length)))));
    }
    remaining.remove_prefix(length);
  }
  check_syntax(stack.empty());
  return groups;
}

std::string FormatFeatureGroups(const std::vector<std::vector<std::string>>& groups) {
  std::vector<std::string> lists;
  for (const auto& group : groups) lists.push_back("[" + Common::Join(group, ",") + "]");
  return Common::Join(lists, ",");
}

}  // namespace LightGBM::ema_fs
