#ifndef EMA_FS_SCREENING_FEATURE_COST_H_
#define EMA_FS_SCREENING_FEATURE_COST_H_

#include <algorithm>

namespace LightGBM::ema_fs {

// The cost per tree of a feature with `density` non-zeros per row, relative to a dense numerical one. Categorical
// features have no coarse bins, and are sorted at every node.
inline double EstimateFeatureCost(double density, bool is_categorical) {
  return std::min(1.0, 5 * density) * (is_categorical ? 4 : 1);
}

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_SCREENING_FEATURE_COST_H_
