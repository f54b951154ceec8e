// Parses, validates and serializes the ema_fs_* parameters.
#ifndef EMA_FS_SCREENING_PARAMETERS_H_
#define EMA_FS_SCREENING_PARAMETERS_H_

#include <ema_fs/common/strings.h>
#include <ema_fs/screening/settings.h>

#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace LightGBM::ema_fs {

using AliasMap = std::unordered_map<std::string, std::vector<std::string>>;

class Parameters {
 public:
  // Merges `params` into the values of earlier calls, as Config::Set does. On an error, nothing changes.
  void Set(const StringMap& params, const std::string& device_type);

  bool is_enabled() const;
  Settings GetSettings(int seed) const;
  const std::vector<std::string>& keep_features() const { return keep_features_; }

  // The lines for a model's parameter section; empty if screening is disabled.
  std::string ToString() const;

 private:
  std::optional<double> GetValue(int parameter_index) const;

  // By index in kDeclarations. The value is empty for ema_fs_keep_features and for ema_fs_feature_rate=auto.
  std::map<int, std::optional<double>> explicit_values_;
  std::vector<std::string> keep_features_;
};

// Each adds the ema_fs_* parameters to one of LightGBM's parameter tables.
std::unordered_set<std::string> AddParameterNames(std::unordered_set<std::string> names);
AliasMap AddParameterAliases(AliasMap aliases);
StringMap AddParameterTypes(StringMap types);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_SCREENING_PARAMETERS_H_
