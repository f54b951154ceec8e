#ifndef EMA_FS_PREDICT_BOUNDS_H_
#define EMA_FS_PREDICT_BOUNDS_H_

#include <ema_fs/predict/model.h>

#include <utility>

namespace LightGBM::ema_fs {

// Returns a lower and an upper bound on the raw scores of all classes. As in LightGBM, the coefficients of linear
// leaves are ignored.
std::pair<double, double> ComputeScoreBounds(const Model& model);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_PREDICT_BOUNDS_H_
