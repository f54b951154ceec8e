#include <ema_fs/tree/cpu/histogram_pool.h>

#include <LightGBM/utils/log.h>

#include <algorithm>
#include <utility>

namespace LightGBM::ema_fs {

void HistogramPool::Reset(size_t num_doubles_per_leaf, int max_cached_leaves, int lru_capacity) {
  if (lru_capacity > 0) max_cached_leaves = std::min(max_cached_leaves, lru_capacity);
  // The extra element keeps empty slots non-null. Excess capacity avoids reallocation if the selection grows.
  const size_t size = num_doubles_per_leaf * max_cached_leaves + 1;
  if (storage_.size() < size) EnsureSize(&storage_, storage_.empty() ? size : size + size / 8);
  slot_by_leaf_.clear();
  free_slots_.clear();
  for (int slot = max_cached_leaves; slot-- > 0;) free_slots_.push_back(&storage_[slot * num_doubles_per_leaf]);
  lru_capacity_ = lru_capacity;
  tracked_leaves_.clear();
}

bool HistogramPool::IsTracked(int leaf) const {
  return lru_capacity_ == 0 || std::find(tracked_leaves_.begin(), tracked_leaves_.end(), leaf) != tracked_leaves_.end();
}

void HistogramPool::AcquireSlot(int leaf, int source_leaf) {
  slot_by_leaf_.resize(std::max<size_t>(slot_by_leaf_.size(), 1 + std::max(leaf, source_leaf)));
  slot_by_leaf_[leaf] = std::exchange(slot_by_leaf_[source_leaf], nullptr);
  if (lru_capacity_ > 0) {
    tracked_leaves_.erase(std::remove(tracked_leaves_.begin(), tracked_leaves_.end(), source_leaf),
                          tracked_leaves_.end());
    if (tracked_leaves_.size() == lru_capacity_) {
      ReleaseSlot(tracked_leaves_.front());
      tracked_leaves_.erase(tracked_leaves_.begin());
    }
    tracked_leaves_.push_back(leaf);
  }
  if (slot_by_leaf_[leaf]) return;
  CHECK(!free_slots_.empty());
  slot_by_leaf_[leaf] = free_slots_.back();
  free_slots_.pop_back();
}

void HistogramPool::ReleaseSlot(int leaf) {
  if (histograms(leaf)) free_slots_.push_back(std::exchange(slot_by_leaf_[leaf], nullptr));
}

}  // namespace LightGBM::ema_fs
