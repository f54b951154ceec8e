#ifndef EMA_FS_SCREENING_SCREENER_H_
#define EMA_FS_SCREENING_SCREENER_H_

#include <LightGBM/utils/json11.h>
#include <ema_fs/collective/communicator.h>
#include <ema_fs/screening/policy.h>
#include <ema_fs/screening/resolution.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace LightGBM::ema_fs {

// Owns one Policy per class, and the state that users can query. Features are identified by UsableFeatureIndex, because
// inner indices differ between ranks.
class Screener {
 public:
  // The state after the trees of one class that have been grown so far.
  struct ClassScreeningState {
    Policy policy;
    ResolutionTracker resolution = {};
    std::vector<bool> is_candidate = {}, is_selected = {}, is_coarse = {};  // by usable index, for the latest tree
    int64_t total_candidates = 0, total_selected = 0;                       // over all trees
    bool is_exhausted = false;                                              // the latest tree has no split
  };

  // Applies a changed Config. Scores are preserved, unless screening is disabled.
  void Configure(const Config& config, const Dataset& data);
  bool is_enabled() const { return settings_.has_value(); }
  bool is_automatic() const { return settings_ && settings_->is_automatic(); }

  // Starts a tree. Returns the union of the policy's selection from `candidates`, the candidates that have forced
  // splits, and the kept features.
  UsableFeatureList SelectFeatures(int class_id, UsableFeatureList candidates, const Dataset& data,
                                   const json11_internal_lightgbm::Json* forced_splits);

  // Returns all candidates, for the retry of a tree whose selection yielded no split.
  UsableFeatureList SelectAllCandidates();
  bool has_selected_all() const { return selection_ == candidates_; }

  // The usable features of ema_fs_keep_features. Valid after SelectFeatures.
  const UsableFeatureList& kept_features() const { return kept_features_; }

  // Decides and records whether a selected feature that is eligible for coarse bins is searched on them.
  bool TryCoarsen(UsableFeatureIndex feature);

  // Returns empty statistics, sized for the current selection.
  TreeGainStats CreateGainStats() const;

  // Ends a tree. Collective.
  void UpdateScores(TreeGainStats gain_stats, bool has_split, const Communicator& communicator);

  // Reverts the latest tree of each class. Only one previous state is stored, so a second consecutive call is a no-op.
  void Rollback();

  // Returns null if screening is disabled.
  const ClassScreeningState* GetClassState(int class_id) const {
    return settings_ ? &history_by_class_[class_id].current : nullptr;
  }
  const std::vector<int>& real_indices() const { return features_->real_indices; }

 private:
  struct ClassHistory {
    ClassScreeningState current;
    ClassScreeningState previous;
  };

  UsableFeatureList ToUsableIndices(const std::set<int>& real_indices) const;

  std::optional<Settings> settings_;  // empty if screening is disabled
  double learning_rate_ = 0;
  std::vector<std::string> keep_features_parameter_;
  std::optional<std::set<int>> kept_real_indices_;  // resolved at the first tree; refit does not need them
  std::shared_ptr<const UsableFeatures> features_;
  std::vector<ClassHistory> history_by_class_;
  size_t max_retained_features_ = 0;  // for Policy::CompactState

  // The state of the tree that is being grown.
  ClassScreeningState* current_state_ = nullptr;
  UsableFeatureList candidates_, selection_, kept_features_;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_SCREENING_SCREENER_H_
