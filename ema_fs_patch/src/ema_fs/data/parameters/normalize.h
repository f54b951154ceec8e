// Converts parameter values from every interface to the format that Config::Set parses.
#ifndef EMA_FS_DATA_PARAMETERS_NORMALIZE_H_
#define EMA_FS_DATA_PARAMETERS_NORMALIZE_H_

#include <ema_fs/common/strings.h>

#include <optional>
#include <string>
#include <vector>

namespace LightGBM::ema_fs {

// Normalizes each value according to its parameter's declared type. Throws for a value that LightGBM would misparse.
StringMap NormalizeParameters(StringMap params);

// Returns the items of a list of column indices, or nullopt if `value` is not such a list.
std::optional<std::vector<int>> ParseColumnIndices(const std::string& value);

// Returns the names or indices in each group of interaction_constraints.
std::vector<std::vector<std::string>> ParseFeatureGroups(const std::string& value);
std::string FormatFeatureGroups(const std::vector<std::vector<std::string>>& groups);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_DATA_PARAMETERS_NORMALIZE_H_
