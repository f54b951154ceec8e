#include <ema_fs/tree/forced_split_queue.h>

#include <utility>

namespace LightGBM::ema_fs {

void ForcedSplitQueue::BeginTree(const Json* root) { queue_.assign(root != nullptr, {root, 0}); }

int ForcedSplitQueue::PrepareNextSplit(std::deque<Leaf>* leaves) {
  if (queue_.empty()) return -1;
  const Json& node = *queue_.front().node;
  Leaf& leaf = (*leaves)[queue_.front().leaf];
  if (leaf.is_searched && node["feature"].is_number()) {
    const InnerFeatureIndex feature = data_.GetInnerIndex(RealFeatureIndex(node["feature"].int_value()));
    const Leaf baseline = {leaf.index, leaf.stats, leaves->size() == 1 ? last_smaller_output_ : leaf.output};
    SplitInfo split;
    if (feature >= 0) split = backend_.EvaluateForcedSplit(baseline, feature, node["threshold"].number_value());
    if (split.feature >= 0) {
      leaf.result = {std::move(split), {}};
      return leaf.index;
    }
  }
  CancelSplits();
  return -1;
}

void ForcedSplitQueue::RecordSplit(const Leaf& left, const Leaf& right) {
  last_smaller_output_ = left.stats.count < right.stats.count ? left.output : right.output;
  if (queue_.empty()) return;
  const Json& node = *queue_.front().node;
  queue_.pop_front();
  for (const Entry child : {Entry{&node["left"], left.index}, Entry{&node["right"], right.index}}) {
    if (!(*child.node)["feature"].is_null() && !(*child.node)["threshold"].is_null()) queue_.push_back(child);
  }
}

}  // namespace LightGBM::ema_fs
