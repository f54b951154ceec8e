// Checks parameters and data against the features of the training set.
#ifndef EMA_FS_DATA_PARAMETERS_FEATURE_PARAMETERS_H_
#define EMA_FS_DATA_PARAMETERS_FEATURE_PARAMETERS_H_

#include <LightGBM/config.h>

#include <string>
#include <vector>

namespace LightGBM::ema_fs {

// Replaces the names in interaction_constraints by indices, which a model stores. Throws for an unknown feature, and
// for a per-feature list whose length differs from the number of features.
void ResolveFeatureParameters(const std::vector<std::string>& feature_names, Config* config);

void CheckCategoricalIndices(const Config& config, int num_columns);

// For rows that are added to a Dataset whose columns are already defined, such as a validation set.
void CheckNumColumns(int num_columns, int num_expected);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_DATA_PARAMETERS_FEATURE_PARAMETERS_H_
