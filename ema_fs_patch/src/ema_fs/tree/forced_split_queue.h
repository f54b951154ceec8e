#ifndef EMA_FS_TREE_FORCED_SPLIT_QUEUE_H_
#define EMA_FS_TREE_FORCED_SPLIT_QUEUE_H_

#include <ema_fs/tree/tree_backend.h>

#include <deque>

namespace LightGBM::ema_fs {

// The splits of forcedsplits_filename, in breadth-first order. The first that cannot be applied cancels all others.
class ForcedSplitQueue {
 public:
  ForcedSplitQueue(const BinnedData& data, TreeBackend* backend) : data_(data), backend_(*backend) {}

  // `root` may be null.
  void BeginTree(const Json* root);

  // Makes the next forced split the search result of its leaf, and returns that leaf's index, or -1 if there is none.
  int PrepareNextSplit(std::deque<Leaf>* leaves);

  // To be called after every split, forced or not.
  void RecordSplit(const Leaf& left, const Leaf& right);

  void CancelSplits() { queue_.clear(); }

 private:
  struct Entry {
    const Json* node;
    int leaf;
  };

  const BinnedData& data_;
  TreeBackend& backend_;
  std::deque<Entry> queue_;
  // LightGBM evaluates a forced root split against the output of the smaller child of the previous tree's last split.
  double last_smaller_output_ = 0;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_FORCED_SPLIT_QUEUE_H_
