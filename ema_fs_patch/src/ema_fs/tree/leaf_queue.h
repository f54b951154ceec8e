#ifndef EMA_FS_TREE_LEAF_QUEUE_H_
#define EMA_FS_TREE_LEAF_QUEUE_H_

#include <ema_fs/tree/leaf.h>

#include <set>
#include <tuple>
#include <vector>

namespace LightGBM::ema_fs {

// The priority queue of leaf-wise growth. Ties in gain go to the lower feature index, and then to the lower leaf index.
class LeafQueue {
 public:
  bool empty() const { return queue_.empty(); }

  // Inserts a leaf or changes its priority. If the gain is not positive, removes it instead and returns false.
  bool Push(int leaf, SplitCandidate candidate);

  // Removes and returns the best leaf.
  int Pop();

  void Remove(int leaf);

  // Returns a leaf whose histograms can be evicted because `num_remaining_splits` better leaves have theirs, or -1. It
  // stays in the queue, and is not returned again unless it is pushed again.
  int TakeEvictableLeaf(int num_remaining_splits);

 private:
  using Key = std::tuple<double, int, int>;  // negated gain, real feature index, leaf index

  std::set<Key> queue_;
  std::set<Key> cached_;  // the subset that has not been evicted
  std::vector<Key> key_by_leaf_;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_LEAF_QUEUE_H_
