#ifndef EMA_FS_SCREENING_POLICY_H_
#define EMA_FS_SCREENING_POLICY_H_

#include <ema_fs/screening/budget.h>
#include <ema_fs/screening/settings.h>
#include <ema_fs/screening/tree_gain_stats.h>

#include <memory>
#include <vector>

namespace LightGBM::ema_fs {

// The features that a tree can split on: those that are neither constant nor ignored.
struct UsableFeatures {
  std::vector<int> real_indices;  // ascending
  double mean_cost;               // see FeatureBudget
};

// Selects the features of each tree of one class, from the gains of earlier trees.
//
// Features are identified by their index in UsableFeatures::real_indices, and feature lists are in ascending order. The
// policy is a pure function of its settings and of the arguments of UpdateScores, so ranks that pass the same arguments
// select the same features.
class Policy {
 public:
  Policy(std::shared_ptr<const UsableFeatures> features, int class_id);

  // Returns the subset of `candidates` for the next tree.
  UsableFeatureList SelectFeatures(const Settings& settings, const UsableFeatureList& candidates) const;

  // Updates the scores and the budget from a tree that was grown on `selection`.
  void UpdateScores(const Settings& settings, const UsableFeatureList& candidates, const UsableFeatureList& selection,
                    const TreeGainStats& gain_stats);

  // Saves memory between trees: retains the state of the `max_features` best features, and only the mean score of the
  // others.
  void CompactState(size_t max_features);
  // The approximate inverse of CompactState. SelectFeatures, UpdateScores and scores() require the expanded state.
  void ExpandState();

  int num_trees() const { return num_trees_; }
  const std::vector<double>& scores() const { return scores_; }

 private:
  struct FeatureState {
    int feature, num_trees_since_selected;
    double score, tree_gain;
  };

  // A sort key for each feature. The K largest keys are the top K features, or with S-EMA-FS a weighted sample.
  std::vector<double> ComputeSortKeys(const Settings& settings, const UsableFeatureList& candidates) const;

  // The sort key of a feature that competes for an exploration slot.
  double ComputeExplorationPriority(int feature) const;

  void UpdateScoresFromMaxGains(double alpha, const UsableFeatureList& selection, const TreeGainStats& gain_stats);
  void UpdateScoresFromGainFractions(double alpha, const UsableFeatureList& selection, const TreeGainStats& gain_stats);

  std::shared_ptr<const UsableFeatures> features_;
  int class_id_;
  FeatureBudget budget_;
  int num_trees_ = 0;
  std::vector<double> scores_;
  bool scores_are_gains_ = false;
  std::vector<int> num_trees_since_selected_;    // consecutive trees that screened out the candidate
  double latest_tree_gain_ = 0;                  // total gain of the latest tree
  std::vector<double> tree_gains_;               // total gain of the latest tree that selected the feature
  std::vector<FeatureState> retained_features_;  // replaces the three vectors above in the compact state
  double mean_dropped_score_ = 0;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_SCREENING_POLICY_H_
