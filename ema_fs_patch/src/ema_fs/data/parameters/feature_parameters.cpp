#include <ema_fs/data/parameters/feature_parameters.h>

#include <ema_fs/common/strings.h>
#include <ema_fs/data/parameters/normalize.h>

#include <algorithm>
#include <charconv>
#include <unordered_map>

namespace LightGBM::ema_fs {
namespace {

// Parses `item` as an index if possible. With the prefix "name:", a feature of that name takes precedence.
int ResolveFeatureIndex(std::string item, const std::unordered_map<std::string, int>& index_by_name,
                        size_t num_features) {
  const bool prefers_name = Common::StartsWith(item, "name:");
  if (prefers_name) item.erase(0, item.find(':') + 1);
  item = NormalizeFeatureName(item);
  size_t index = 0;
  const auto [end, error] = std::from_chars(item.data(), item.data() + item.size(), index);
  const bool is_index = error == std::errc() && end == item.data() + item.size() && index < num_features;
  const auto name_entry = index_by_name.find(item);
  if (name_entry != index_by_name.end() && (prefers_name || !is_index)) return name_entry->second;
  if (!is_index) {
    Log::Fatal("interaction_constraints has %s, which is neither a feature's name nor an index from 0 to %zu",
               Quote(item).c_str(), num_features - 1);
  }
  return static_cast<int>(index);
}

}  // namespace

void ResolveFeatureParameters(const std::vector<std::string>& feature_names, Config* config) {
  CheckCategoricalIndices(*config, static_cast<int>(feature_names.size()));
  for (const auto& [name, size] : {std::pair("monotone_constraints", config->monotone_constraints.size()),
                                   std::pair("feature_contri", config->feature_contri.size())}) {
    if (size == 0 || size == feature_names.size()) continue;
    Log::Fatal("Parameter %s has %zu values, but the data has %zu features", name, size, feature_names.size());
  }
  auto groups = ParseFeatureGroups(config->interaction_constraints);
  std::unordered_map<std::string, int> index_by_name;
  for (size_t i = 0; !groups.empty() && i < feature_names.size(); ++i) index_by_name.emplace(feature_names[i], i);
  config->interaction_constraints_vector.clear();
  for (std::vector<std::string>& group : groups) {
    std::vector<int>& indices = config->interaction_constraints_vector.emplace_back();
    for (std::string& item : group) {
      item = std::to_string(indices.emplace_back(ResolveFeatureIndex(item, index_by_name, feature_names.size())));
    }
  }
  config->interaction_constraints = FormatFeatureGroups(groups);
}

void CheckCategoricalIndices(const Config& config, int num_columns) {
  for (int index : ParseColumnIndices(config.categorical_feature).value_or(std::vector<int>())) {
    if (index >= 0 && index < num_columns) continue;
    Log::Fatal("categorical_feature has the index %d, which is outside the range 0 to %d", index, num_columns - 1);
  }
}

void CheckNumColumns(int num_columns, int num_expected) {
  if (num_columns == num_expected) return;
  Log::Fatal("The number of features in data (%d) is not the same as it was in training data (%d).", num_columns,
             num_expected);
}

}  // namespace LightGBM::ema_fs
