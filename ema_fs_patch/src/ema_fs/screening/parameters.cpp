#include <ema_fs/screening/parameters.h>

#include <LightGBM/utils/common.h>
#include <LightGBM/utils/log.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <climits>
#include <cmath>
#include <locale>
#include <numeric>
#include <string_view>

#include <ema_fs/common/number_parser.h>
#include <ema_fs/common/strings.h>

namespace LightGBM::ema_fs {
namespace {

struct Domain {
  std::string_view type;  // the type name in Config::ParameterTypes
  const char* description;
  bool (*is_valid)(double);
};

constexpr Domain kBoolean{"bool", "true or false", [](double x) { return x == 0 || x == 1; }};
constexpr Domain kPositiveFraction{"double", "a number in (0, 1]", [](double x) { return x > 0 && x <= 1; }};
constexpr Domain kRate{"double", "a number in (0, 1], or auto", kPositiveFraction.is_valid};
constexpr Domain kFraction{"double", "a number in [0, 1]", [](double x) { return x >= 0 && x <= 1; }};
constexpr Domain kNonNegative{"double", "a finite number >= 0", [](double x) { return x >= 0 && std::isfinite(x); }};
constexpr Domain kCount{"int", "an integer from 0 to 2147483647",
                        [](double x) { return x >= 0 && x <= INT_MAX && x == std::floor(x); }};
constexpr Domain kFeatureList{"vector<string>", "names or indices of features", nullptr};

struct Declaration {
  const char* name;
  Domain domain;
  std::optional<double> default_value;
};

enum { kEnable, kFeatureRate, kWarmupTrees, kAlpha, kStochastic, kBeta, kExploreRate, kKeepFeatures, kNumParameters };

constexpr Declaration kDeclarations[kNumParameters] = {
    {"ema_fs_enable", kBoolean, 0},  // true if any other parameter is set
    {"ema_fs_feature_rate", kRate, std::nullopt},
    {"ema_fs_warmup_trees", kCount, 5},
    {"ema_fs_alpha", kPositiveFraction, 0.3},
    {"ema_fs_stochastic", kBoolean, 0},  // true if ema_fs_beta is set
    {"ema_fs_beta", kNonNegative, 1},
    {"ema_fs_explore_rate", kFraction, 0.4},
    {"ema_fs_keep_features", kFeatureList, std::nullopt},
};

// The automatic mode needs fewer, because it keeps exploring and increases its rate if the first scores were wrong.
constexpr int kAutomaticWarmupTrees = 2;

// Whether `key` starts with "ema_fs", ignoring case and punctuation.
bool HasEmaFsPrefix(const std::string& key) {
  std::string normalized_key = ToLowercase(key);
  normalized_key.erase(
      std::remove_if(normalized_key.begin(), normalized_key.end(), [](unsigned char c) { return !std::isalnum(c); }),
      normalized_key.end());
  return Common::StartsWith(normalized_key, "emafs");
}

// The length of the longest common subsequence minus a small length penalty, so that both misspelled and abbreviated
// names match their parameter.
double ComputeNameSimilarity(std::string_view a, std::string_view b) {
  std::vector<int> row(b.size() + 1), previous_row(b.size() + 1);
  for (char c : a) {
    std::swap(row, previous_row);
    for (size_t j = 0; j < b.size(); ++j) {
      row[j + 1] = c == b[j] ? previous_row[j] + 1 : std::max(row[j], previous_row[j + 1]);
    }
  }
  return row.back() - 0.1 * b.size();
}

int FindParameterIndex(const std::string& key) {
  const auto* nearest =
      std::max_element(kDeclarations, kDeclarations + kNumParameters, [&](const auto& a, const auto& b) {
        return ComputeNameSimilarity(ToLowercase(key), a.name) < ComputeNameSimilarity(ToLowercase(key), b.name);
      });
  if (key != nearest->name) Log::Fatal("Unknown parameter %s. Did you mean %s?", key.c_str(), nearest->name);
  return static_cast<int>(nearest - kDeclarations);
}

double ParseValue(const Declaration& declaration, const std::string& value_string) {
  const bool is_boolean = declaration.domain.type == "bool";
  if (is_boolean && (value_string == "+" || value_string == "-")) return value_string == "+";
  // The default parser is inexact in the last digits, and parses infinity as a finite number.
  const double value = NumberParser(/*is_precise=*/true).ParseField(value_string).value_or(NAN);
  if ((!is_boolean && IsBooleanLiteral(value_string)) || !declaration.domain.is_valid(value)) {
    Log::Fatal("Parameter %s should be %s, got \"%s\"", declaration.name, declaration.domain.description,
               value_string.c_str());
  }
  return value;
}

// Parses a comma-separated list, and normalizes the names as a Dataset does. Accepts the "name:" prefix of LightGBM's
// other lists of names.
std::vector<std::string> ParseFeatureList(const std::string& list) {
  std::vector<std::string> items;
  for (const std::string& token : Common::Split(list.c_str(), ',')) {
    std::string item = Common::RemoveQuotationSymbol(std::string(Trim(token)));
    if (Common::StartsWith(item, "name:")) item.erase(0, item.find(':') + 1);
    item = NormalizeFeatureName(item);
    if (!Common::CheckAllowedJSON(item)) {
      Log::Fatal("ema_fs_keep_features has %s, which cannot be a feature's name", Quote(item).c_str());
    }
    if (!item.empty()) items.push_back(item);
  }
  return items;
}

}  // namespace

void Parameters::Set(const StringMap& params, const std::string& device_type) {
  Parameters updated = *this;
  for (const auto& [key, value_string] : params) {
    if (!HasEmaFsPrefix(key)) continue;
    const int parameter_index = FindParameterIndex(key);
    auto& value = updated.explicit_values_[parameter_index] = std::nullopt;
    if (parameter_index == kKeepFeatures) {
      updated.keep_features_ = ParseFeatureList(value_string);
    } else if (parameter_index != kFeatureRate || ToLowercase(value_string) != "auto") {
      value = ParseValue(kDeclarations[parameter_index], value_string);
    }
  }
  if (updated.is_enabled() && device_type == "cuda") {
    Log::Fatal("ema_fs screening does not support device_type=cuda. Use cpu or gpu, or set ema_fs_enable=false.");
  }
  *this = updated;
}

std::optional<double> Parameters::GetValue(int parameter_index) const {
  if (explicit_values_.count(parameter_index)) return explicit_values_.at(parameter_index);
  if (parameter_index == kEnable && !explicit_values_.empty()) return 1;
  if (parameter_index == kStochastic && explicit_values_.count(kBeta)) return 1;
  return kDeclarations[parameter_index].default_value;
}

bool Parameters::is_enabled() const { return GetValue(kEnable) == 1; }

Settings Parameters::GetSettings(int seed) const {
  Settings settings = {GetValue(kFeatureRate),
                       static_cast<int>(*GetValue(kWarmupTrees)),
                       *GetValue(kAlpha),
                       GetValue(kStochastic) == 1,
                       *GetValue(kBeta),
                       *GetValue(kExploreRate),
                       seed};
  if (settings.is_automatic() && !explicit_values_.count(kWarmupTrees)) settings.warmup_trees = kAutomaticWarmupTrees;
  return settings;
}

std::string Parameters::ToString() const {
  // Upstream LightGBM logs a warning for each unknown line, so only explicitly set parameters are written.
  if (!is_enabled()) return {};
  std::string lines;
  for (const auto& [parameter_index, value] : explicit_values_) {
    if (value) lines += fmt::format("[{}: {}]\n", kDeclarations[parameter_index].name, *value);
  }
  if (!keep_features_.empty()) {
    lines += fmt::format("[{}: {}]\n", kDeclarations[kKeepFeatures].name, Common::Join(keep_features_, ","));
  }
  return lines.empty() ? fmt::format("[{}: 1]\n", kDeclarations[kEnable].name) : lines;
}

std::unordered_set<std::string> AddParameterNames(std::unordered_set<std::string> names) {
  for (const auto& declaration : kDeclarations) names.insert(declaration.name);
  return names;
}

AliasMap AddParameterAliases(AliasMap aliases) {
  for (const auto& declaration : kDeclarations) aliases[declaration.name] = {};
  return aliases;
}

StringMap AddParameterTypes(StringMap types) {
  for (const auto& declaration : kDeclarations) types[declaration.name] = declaration.domain.type;
  return types;
}

}  // namespace LightGBM::ema_fs
