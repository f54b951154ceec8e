#ifndef EMA_FS_TREE_CPU_HISTOGRAM_POOL_H_
#define EMA_FS_TREE_CPU_HISTOGRAM_POOL_H_

#include <ema_fs/common/buffer.h>

#include <vector>

namespace LightGBM::ema_fs {

// The cached histograms of a tree's leaves, in one allocation that is sized for the selected features only.
class HistogramPool {
 public:
  // At most `max_cached_leaves` may have histograms at one time. A positive `lru_capacity` models histogram_pool_size:
  // only that many leaves are tracked, and the others are evicted in LightGBM's order.
  void Reset(size_t num_doubles_per_leaf, int max_cached_leaves, int lru_capacity);

  // Null if the leaf has none.
  double* histograms(int leaf) const {
    return leaf < static_cast<int>(slot_by_leaf_.size()) ? slot_by_leaf_[leaf] : nullptr;
  }

  // Whether LightGBM's pool would have the leaf's histograms.
  bool IsTracked(int leaf) const;

  // Moves the slot of `source_leaf`, which may be `leaf` itself, to `leaf`. Allocates one if the source has none.
  void AcquireSlot(int leaf, int source_leaf);

  // The leaf stays tracked.
  void ReleaseSlot(int leaf);

 private:
  Buffer<double> storage_;
  std::vector<double*> slot_by_leaf_;
  std::vector<double*> free_slots_;  // a stack, because the latest released slot is most likely in the CPU cache
  size_t lru_capacity_ = 0;
  std::vector<int> tracked_leaves_;  // least recently used first
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_CPU_HISTOGRAM_POOL_H_
