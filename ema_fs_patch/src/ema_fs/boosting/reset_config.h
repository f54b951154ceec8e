// Validation for LGBM_BoosterResetParameter, which either applies a new value or rejects it.
#ifndef EMA_FS_BOOSTING_RESET_CONFIG_H_
#define EMA_FS_BOOSTING_RESET_CONFIG_H_

#include <LightGBM/config.h>

namespace LightGBM::ema_fs {

// Returns `current` with `params` applied. Throws if a parameter cannot change during training.
Config GetResetConfig(const Config& current, const StringMap& params, bool has_validation_data);

// Whether the objective function, which copies its parameters, has to be created again.
bool HasObjectiveChanged(const Config& current, const Config& next);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_BOOSTING_RESET_CONFIG_H_
