#ifndef EMA_FS_TREE_DISTRIBUTED_DISTRIBUTED_BUILDERS_H_
#define EMA_FS_TREE_DISTRIBUTED_DISTRIBUTED_BUILDERS_H_

#include <ema_fs/tree/cpu/histogram/histogram_builder.h>
#include <ema_fs/tree/tree_context.h>

#include <memory>

namespace LightGBM::ema_fs {

// Returns a builder for this rank's partition of the features, summed over all rows of the cluster. In feature-parallel
// training, a rank builds only its partition. If rows are partitioned, it builds every feature, and the histograms are
// reduced over the ranks. On one machine, returns `local_builder`.
std::unique_ptr<HistogramBuilder> CreateDistributedBuilder(const TreeContext& context,
                                                           std::unique_ptr<HistogramBuilder> local_builder);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_DISTRIBUTED_DISTRIBUTED_BUILDERS_H_
