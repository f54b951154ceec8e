// The features that are exempt from screening.
#ifndef EMA_FS_SCREENING_REQUIRED_H_
#define EMA_FS_SCREENING_REQUIRED_H_

#include <LightGBM/utils/json11.h>

#include <set>
#include <string>
#include <vector>

namespace LightGBM::ema_fs {

// Returns the real indices of the `items` of ema_fs_keep_features. Throws for an item that is neither in
// `feature_names` nor a valid index.
std::set<int> ResolveKeptFeatures(const std::vector<std::string>& items, const std::vector<std::string>& feature_names);

// Inserts the features of the forced splits in the subtree of `node` into `real_indices`.
void CollectForcedFeatures(const json11_internal_lightgbm::Json& node, std::set<int>* real_indices);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_SCREENING_REQUIRED_H_
