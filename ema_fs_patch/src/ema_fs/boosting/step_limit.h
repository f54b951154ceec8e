#ifndef EMA_FS_BOOSTING_STEP_LIMIT_H_
#define EMA_FS_BOOSTING_STEP_LIMIT_H_

#include <LightGBM/config.h>
#include <LightGBM/tree.h>

namespace LightGBM::ema_fs {

// With a log link, the Newton step is unbounded where a leaf's labels are far from its predictions: with rare counts,
// one tree can multiply the predictions by 1e14. This clips a `step` that, after `shrinkage`, would overshoot the
// leaf's mean label by more than a factor of two. Other steps are unchanged, and the order of steps is preserved.
//
// Log loss diverges likewise where a leaf's predicted probabilities are near 0 or 1 and one row is misclassified, and
// more often with fewer features. Its steps are clipped only with ema_fs_feature_rate=auto, because the other modes
// guarantee LightGBM's trees.
double LimitStep(double step, double shrinkage, const Config& config);

// Applies LimitStep to each leaf of `tree`, before shrinkage.
void LimitSteps(Tree* tree, double shrinkage, const Config& config);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_BOOSTING_STEP_LIMIT_H_
