#ifndef EMA_FS_SCREENING_BUDGET_H_
#define EMA_FS_SCREENING_BUDGET_H_

#include <ema_fs/screening/tree_gain_stats.h>

#include <vector>

namespace LightGBM::ema_fs {

// The controller of ema_fs_feature_rate=auto: the fraction of the features that a tree of one class may use.
//
// When a screened-out feature is selected again and has the best gain of a split, its margin over the second-best gain
// and the null gain estimates the regret: the gain that the trees without it lost. The rate increases while the regret
// is a significant fraction of the loss, and decreases otherwise. Its lower bound is the rate at which the features
// cost little relative to the fixed cost of a tree.
class FeatureBudget {
 public:
  // `mean_cost` is the mean cost of a usable feature, relative to a dense one. It must be equal on all ranks.
  explicit FeatureBudget(double mean_cost);

  // The fraction of a tree's `num_candidates` features to select.
  double GetFeatureRate(int num_candidates) const;

  // `num_trees_since_selected` has, for each selected feature, the number of consecutive trees that screened it out.
  void UpdateFeatureRate(int num_candidates, const std::vector<int>& num_trees_since_selected,
                         const TreeGainStats& gain_stats);

 private:
  double min_num_features_;
  double feature_rate_;
  double total_learning_rate_ = 0;
  double mean_regret_;  // exponential moving average, in units of the tolerance
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_SCREENING_BUDGET_H_
