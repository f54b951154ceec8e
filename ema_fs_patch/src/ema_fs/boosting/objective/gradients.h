// Multithreaded SIMD versions of LightGBM's gradients, for the objectives that evaluate exp.
#ifndef EMA_FS_BOOSTING_OBJECTIVE_GRADIENTS_H_
#define EMA_FS_BOOSTING_OBJECTIVE_GRADIENTS_H_

#include <ema_fs/kernels/loss.h>

namespace LightGBM::ema_fs {

void ComputeExpGradients(const ExpLoss& loss, const LossRows& rows);

// Scores, gradients and hessians are in class-major order.
void ComputeSoftmaxGradients(int num_classes, double hessian_factor, const LossRows& rows);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_BOOSTING_OBJECTIVE_GRADIENTS_H_
