// Reports the gains of the features to screening.
#ifndef EMA_FS_TREE_GAIN_RECORDER_H_
#define EMA_FS_TREE_GAIN_RECORDER_H_

#include <ema_fs/tree/tree_backend.h>

namespace LightGBM::ema_fs {

// Adds the gains of a leaf's latest search to `gain_stats`, which may be null.
void RecordFeatureGains(const Leaf& leaf, bool is_split, TreeBackend* backend, TreeGainStats* gain_stats);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_GAIN_RECORDER_H_
