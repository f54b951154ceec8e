#ifndef EMA_FS_SCREENING_RESOLUTION_H_
#define EMA_FS_SCREENING_RESOLUTION_H_

#include <map>

namespace LightGBM::ema_fs {

// Tracks which features need full resolution. Coarse bins cannot resolve an interval or an oscillation that is narrower
// than a bin. That is detected when a feature's refined gain is much greater than every coarse gain.
class ResolutionTracker {
 public:
  bool NeedsFullResolution(int real_index, int tree_index) const {
    const auto entry = promotions_.find(real_index);
    return entry != promotions_.end() && tree_index < entry->second.end_tree_index;
  }

  // At full resolution, there is no evidence of whether a feature still needs it. A promotion therefore expires, and
  // each one lasts longer than the previous one.
  void PromoteFeature(int real_index, int tree_index) {
    if (NeedsFullResolution(real_index, tree_index)) return;
    Promotion& promotion = promotions_[real_index];
    promotion.end_tree_index = tree_index + (promotion.num_trees += kNumTreesIncrement);
  }

 private:
  static constexpr int kNumTreesIncrement = 30;

  struct Promotion {
    int num_trees = 0, end_tree_index = 0;
  };

  std::map<int, Promotion> promotions_;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_SCREENING_RESOLUTION_H_
