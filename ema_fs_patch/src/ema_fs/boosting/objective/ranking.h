#ifndef EMA_FS_BOOSTING_OBJECTIVE_RANKING_H_
#define EMA_FS_BOOSTING_OBJECTIVE_RANKING_H_

#include <ema_fs/kernels/loss.h>

#include <vector>

namespace LightGBM::ema_fs {

// Returns the row indices of a query in descending order of score. The sort is stable.
std::vector<int> RankByScore(const double* scores, int count);

// Computes the LambdaRank gradients of one query, before row weights are applied. `label_gains` is indexed by label.
void ComputeQueryGradients(const LambdarankLoss& loss, const double* label_gains, const LossRows& rows);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_BOOSTING_OBJECTIVE_RANKING_H_
