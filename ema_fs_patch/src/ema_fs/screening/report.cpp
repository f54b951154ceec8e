#include <ema_fs/screening/report.h>

#include <LightGBM/boosting.h>
#include <ema_fs/screening/screener.h>

#include <algorithm>

namespace LightGBM::ema_fs {
namespace {

// Returns null if screening is disabled.
const Screener::ClassScreeningState* GetScreeningState(const Boosting& boosting, int class_id) {
  if (class_id < 0 || class_id >= boosting.NumModelPerIteration()) {
    Log::Fatal("class_id should be from 0 to %d, got %d", boosting.NumModelPerIteration() - 1, class_id);
  }
  return boosting.GetScreener() ? boosting.GetScreener()->GetClassState(class_id) : nullptr;
}

void CopyFeatureMask(const Boosting& boosting, const std::vector<bool>& mask, int8_t* out_mask) {
  std::fill_n(out_mask, boosting.MaxFeatureIdx() + 1, 0);
  for (size_t feature = 0; feature < mask.size(); ++feature) {
    out_mask[boosting.GetScreener()->real_indices()[feature]] = mask[feature];
  }
}

}  // namespace

void CopyScreeningState(const Boosting& boosting, int class_id, int buffer_len, int* out_len, int* out_num_trees,
                        int8_t* out_selected, double* out_scores) {
  const auto* state = GetScreeningState(boosting, class_id);
  *out_len = state ? boosting.MaxFeatureIdx() + 1 : 0;
  *out_num_trees = state ? state->policy.num_trees() : 0;
  if (!state || buffer_len < *out_len) return;
  CopyFeatureMask(boosting, state->is_selected, out_selected);
  std::fill_n(out_scores, *out_len, 0);
  const std::vector<int>& real_indices = boosting.GetScreener()->real_indices();
  Policy policy = state->policy;
  policy.ExpandState();
  for (size_t feature = 0; feature < real_indices.size(); ++feature) {
    out_scores[real_indices[feature]] = policy.scores()[feature];
  }
}

void CopySamplingState(const Boosting& boosting, int class_id, int buffer_len, int8_t* out_drawn, int8_t* out_coarse) {
  const auto* state = GetScreeningState(boosting, class_id);
  if (!state || buffer_len <= boosting.MaxFeatureIdx()) return;
  CopyFeatureMask(boosting, state->is_candidate, out_drawn);
  CopyFeatureMask(boosting, state->is_coarse, out_coarse);
}

void LogSummary(const std::vector<const Boosting*>& boosters) {
  double num_trees = 0, total_usable = 0, total_candidates = 0, total_selected = 0;
  for (const Boosting* boosting : boosters) {
    for (int class_id = 0; class_id < boosting->NumModelPerIteration(); ++class_id) {
      const auto* state = GetScreeningState(*boosting, class_id);
      if (!state) break;
      num_trees += state->policy.num_trees();
      total_usable += 1.0 * state->policy.num_trees() * boosting->GetScreener()->real_indices().size();
      total_candidates += state->total_candidates;
      total_selected += state->total_selected;
    }
  }
  if (total_candidates == 0) return;
  Log::Info("Screening kept %.0f%% of the features%s: on average %.0f of %.0f, over %.0f trees",
            100 * total_selected / total_candidates,
            total_candidates < total_usable ? " that feature_fraction sampled" : "", total_selected / num_trees,
            total_candidates / num_trees, num_trees);
}

}  // namespace LightGBM::ema_fs
