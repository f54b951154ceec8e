#include <ema_fs/tree/tree_grower.h>

#include <ema_fs/tree/gain_recorder.h>

namespace LightGBM::ema_fs {

void TreeGrower::GrowTree(const TreeInputs& inputs, Tree* tree) {
  const int max_leaves = context_.config.num_leaves;
  // With n splits remaining, only the n best leaves need histograms, unless a constraint can reorder the queue.
  evicts_histograms_ =
      !inputs.forced_splits && !context_.monotone.affects_other_leaves() && !context_.cegb.has_coupled_penalty();
  queue_ = {};
  forced_splits_.BeginTree(inputs.forced_splits);
  NodeExpander expander(context_, inputs, &backend_, &sampler_, &refiner_, tree);
  std::deque<Leaf>& leaves = expander.leaves();

  expander.InitRoot(evicts_histograms_ ? max_leaves / 2 + 3 : max_leaves);
  while (tree->num_leaves() < max_leaves) {
    for (int updated : expander.updated_leaves()) PushLeaf(leaves[updated], tree->num_leaves());
    bool is_forced;
    const int leaf = PopNextLeaf(&leaves, &is_forced);
    if (leaf < 0) {
      Log::Warning("No further splits with positive gain, best gain: %f", kMinScore);
      break;
    }
    if (expander.ExpandLeaf(leaf, is_forced)) {
      forced_splits_.RecordSplit(leaves[leaf], leaves.back());
    } else {
      forced_splits_.CancelSplits();
    }
  }
  for (const Leaf& leaf : leaves) RecordFeatureGains(leaf, /*is_split=*/false, &backend_, inputs.gain_stats);
}

// Returns a leaf whose result is an exact split, or -1.
int TreeGrower::PopNextLeaf(std::deque<Leaf>* leaves, bool* is_forced) {
  const int forced_leaf = forced_splits_.PrepareNextSplit(leaves);
  *is_forced = forced_leaf >= 0;
  if (*is_forced) {
    queue_.Remove(forced_leaf);
    return forced_leaf;
  }
  while (!queue_.empty()) {
    Leaf& leaf = (*leaves)[queue_.Pop()];
    if (leaf.result.coarse_candidates.empty()) return leaf.index;
    refiner_.RefineSplitCandidates(&leaf);
    PushLeaf(leaf, static_cast<int>(leaves->size()));
  }
  return -1;
}

void TreeGrower::PushLeaf(const Leaf& leaf, int num_leaves) {
  const SplitCandidate candidate = leaf.result.GetBestCandidate();
  context_.monotone.RecordGain(leaf.index, candidate.gain);
  const bool is_queued = queue_.Push(leaf.index, candidate);
  if (!evicts_histograms_) return;
  if (!is_queued) return backend_.ReleaseHistograms(leaf.index);
  for (int evicted; (evicted = queue_.TakeEvictableLeaf(context_.config.num_leaves - num_leaves)) >= 0;) {
    backend_.ReleaseHistograms(evicted);
  }
}

}  // namespace LightGBM::ema_fs
