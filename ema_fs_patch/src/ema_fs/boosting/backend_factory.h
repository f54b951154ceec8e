#ifndef EMA_FS_BOOSTING_BACKEND_FACTORY_H_
#define EMA_FS_BOOSTING_BACKEND_FACTORY_H_

#include <ema_fs/tree/tree_backend.h>
#include <ema_fs/tree/tree_context.h>

#include <memory>

namespace LightGBM::ema_fs {

// The backend for Config::device_type and Config::tree_learner. `is_constant_hessian` must outlive it.
std::unique_ptr<TreeBackend> CreateTreeBackend(const TreeContext& context, const bool* is_constant_hessian);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_BOOSTING_BACKEND_FACTORY_H_
