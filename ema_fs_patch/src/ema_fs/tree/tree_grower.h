#ifndef EMA_FS_TREE_TREE_GROWER_H_
#define EMA_FS_TREE_TREE_GROWER_H_

#include <ema_fs/tree/forced_split_queue.h>
#include <ema_fs/tree/leaf_queue.h>
#include <ema_fs/tree/node_expander.h>

namespace LightGBM::ema_fs {

// Leaf-wise growth, for every backend: pops the best leaf, expands it and pushes the leaves that changed.
class TreeGrower {
 public:
  TreeGrower(const TreeContext& context, TreeBackend* backend, ColumnSampler* sampler, SplitRefiner* refiner)
      : context_(context),
        backend_(*backend),
        sampler_(*sampler),
        refiner_(*refiner),
        forced_splits_(context.data, backend) {}

  // `tree` must have one leaf.
  void GrowTree(const TreeInputs& inputs, Tree* tree);

 private:
  int PopNextLeaf(std::deque<Leaf>* leaves, bool* is_forced);
  void PushLeaf(const Leaf& leaf, int num_leaves);

  const TreeContext& context_;
  TreeBackend& backend_;
  ColumnSampler& sampler_;
  SplitRefiner& refiner_;
  ForcedSplitQueue forced_splits_;
  LeafQueue queue_;
  bool evicts_histograms_ = false;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_TREE_GROWER_H_
