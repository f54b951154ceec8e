#ifndef EMA_FS_BOOSTING_REFIT_H_
#define EMA_FS_BOOSTING_REFIT_H_

#include <LightGBM/config.h>
#include <LightGBM/objective_function.h>
#include <ema_fs/boosting/continued_training.h>

namespace LightGBM::ema_fs {

// Sets each leaf to the value that training would compute on `data`, averaged with its old value by refit_decay_rate. A
// leaf without rows keeps its value, and monotone constraints remain satisfied.
//
// `leaf_indices` is a row-major matrix with one row per row of `data` and one column per tree.
void RefitTrees(const Config& config, const Dataset& data, const ObjectiveFunction* objective, bool is_forest,
                const int* leaf_indices, Trees* trees);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_BOOSTING_REFIT_H_
