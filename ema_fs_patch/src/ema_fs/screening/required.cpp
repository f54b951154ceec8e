#include <ema_fs/screening/required.h>

#include <LightGBM/utils/log.h>
#include <ema_fs/common/strings.h>

#include <charconv>
#include <string_view>
#include <unordered_map>

namespace LightGBM::ema_fs {

std::set<int> ResolveKeptFeatures(const std::vector<std::string>& items,
                                  const std::vector<std::string>& feature_names) {
  std::unordered_map<std::string_view, int> index_by_name;
  for (const std::string& item : items) index_by_name[item] = -1;
  for (size_t real_index = 0; !items.empty() && real_index < feature_names.size(); ++real_index) {
    if (const auto entry = index_by_name.find(feature_names[real_index]); entry != index_by_name.end()) {
      entry->second = static_cast<int>(real_index);
    }
  }
  std::set<int> real_indices;
  for (const std::string& item : items) {
    size_t index;
    const auto [end, error] = std::from_chars(item.data(), item.data() + item.size(), index);
    const bool is_index = error == std::errc() && end == item.data() + item.size() && index < feature_names.size();
    // A number can be the index of one feature and the name of another. Both are kept, which is harmless.
    if (is_index) real_indices.insert(static_cast<int>(index));
    if (index_by_name[item] >= 0) real_indices.insert(index_by_name[item]);
    if (!is_index && index_by_name[item] < 0) {
      Log::Fatal("ema_fs_keep_features has %s, which is neither a feature's name nor an index from 0 to %zu",
                 Quote(item).c_str(), feature_names.size() - 1);
    }
  }
  return real_indices;
}

void CollectForcedFeatures(const json11_internal_lightgbm::Json& node, std::set<int>* real_indices) {
  if (!node["feature"].is_number()) return;
  real_indices->insert(node["feature"].int_value());
  CollectForcedFeatures(node["left"], real_indices);
  CollectForcedFeatures(node["right"], real_indices);
}

}  // namespace LightGBM::ema_fs
