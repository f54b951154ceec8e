#ifndef EMA_FS_TREE_SPLIT_SYNC_H_
#define EMA_FS_TREE_SPLIT_SYNC_H_

#include <ema_fs/common/span.h>
#include <ema_fs/tree/tree_context.h>

#include <vector>

namespace LightGBM::ema_fs {

// Replaces each leaf's search result by the merged results of all ranks. Collective; a no-op on one machine.
void SyncBestSplits(const TreeContext& context, Span<Leaf*> leaves);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_SPLIT_SYNC_H_
