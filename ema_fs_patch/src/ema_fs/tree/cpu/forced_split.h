#ifndef EMA_FS_TREE_CPU_FORCED_SPLIT_H_
#define EMA_FS_TREE_CPU_FORCED_SPLIT_H_

#include <ema_fs/data/feature.h>
#include <ema_fs/kernels/kernels.h>
#include <treelearner/split_info.hpp>

namespace LightGBM::ema_fs {

// Computes the split at the user's `threshold_value` from the feature's histogram, as LightGBM does. If it has no gain,
// logs a warning and returns an empty SplitInfo.
SplitInfo ComputeForcedSplit(const LeafSums& leaf, const BinFeature& feature, double threshold_value,
                             const HistogramEntry* bins);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_CPU_FORCED_SPLIT_H_
