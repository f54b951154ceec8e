#include <ema_fs/tree/leaf_queue.h>

#include <algorithm>
#include <iterator>

namespace LightGBM::ema_fs {

bool LeafQueue::Push(int leaf, SplitCandidate candidate) {
  Remove(leaf);
  if (!(candidate.gain > 0)) return false;
  key_by_leaf_.resize(std::max<size_t>(key_by_leaf_.size(), leaf + 1));
  key_by_leaf_[leaf] = {-candidate.gain, candidate.feature, leaf};
  queue_.insert(key_by_leaf_[leaf]);
  cached_.insert(key_by_leaf_[leaf]);
  return true;
}

int LeafQueue::Pop() {
  const int leaf = std::get<2>(*queue_.begin());
  Remove(leaf);
  return leaf;
}

void LeafQueue::Remove(int leaf) {
  if (leaf >= static_cast<int>(key_by_leaf_.size())) return;
  queue_.erase(key_by_leaf_[leaf]);
  cached_.erase(key_by_leaf_[leaf]);
}

int LeafQueue::TakeEvictableLeaf(int num_remaining_splits) {
  if (static_cast<int>(cached_.size()) <= num_remaining_splits) return -1;
  return std::get<2>(cached_.extract(std::prev(cached_.end())).value());
}

}  // namespace LightGBM::ema_fs
