// Functions that LightGBM's c_api.cpp defines for the files in c_api/, because its Booster class is private.
#ifndef EMA_FS_C_API_UPSTREAM_HOOKS_H_
#define EMA_FS_C_API_UPSTREAM_HOOKS_H_

#include <LightGBM/boosting.h>
#include <LightGBM/c_api.h>

#include <functional>

namespace LightGBM::ema_fs {

// Calls `read` under the booster's shared lock.
void ReadBooster(BoosterHandle handle, const std::function<void(const Boosting&)>& read);

// LGBM_SetLastError would write to a buffer that is local to the calling file.
void SetLastError(const char* message);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_C_API_UPSTREAM_HOOKS_H_
