#include <ema_fs/screening/budget.h>
#include <ema_fs/screening/settings.h>

#include <algorithm>
#include <cmath>

namespace LightGBM::ema_fs {
namespace {

// The cost of gradients, partitioning and score updates per tree, in units of one dense feature.
constexpr double kFixedTreeCost = 48;
// Reserves some slots for exploration.
constexpr double kMinFeatureRate = 0.05;
// A feature that was screened out for longer had a low score, so its gain should update its score, not the rate.
constexpr int kMaxTreesSinceSelected = 3;
// The tolerated regret per tree, as a fraction of num_rows * mean_null_gain. For squared error, that product is the
// loss.
constexpr double kRegretTolerance = 0.0007;
// Regret accumulates, so the tolerance decreases in proportion once the sum of all trees' learning rates exceeds this.
constexpr double kReferenceTotalLearningRate = 10;
// The weight of the latest tree in the moving average of the regret.
constexpr double kRegretSmoothingFactor = 0.3;
// Without this cap, one large regret would keep increasing the rate long after the gain was recovered.
constexpr double kMaxMeanRegret = 10;
// Zero regret decreases the rate by one step. A large regret increases it by up to kMaxStepsPerTree.
constexpr double kLogRateStep = 0.05;
constexpr double kMaxStepsPerTree = 4;

// The margin of a split's best gain over the second best and `null_gain_threshold`, multiplied by the number of trees
// that screened out its feature.
double EstimateRegret(const std::vector<float>& gains, const std::vector<int>& num_trees_since_selected,
                      double null_gain_threshold) {
  const auto best_gain = std::max_element(gains.begin(), gains.end());
  double baseline_gain = null_gain_threshold;
  for (auto gain = gains.begin(); gain != gains.end(); ++gain) {
    if (gain != best_gain) baseline_gain = std::max<double>(baseline_gain, *gain);
  }
  return std::max(0.0, *best_gain - baseline_gain) *
         std::min(num_trees_since_selected[best_gain - gains.begin()], kMaxTreesSinceSelected);
}

}  // namespace

FeatureBudget::FeatureBudget(double mean_cost)
    : min_num_features_(kFixedTreeCost / mean_cost), feature_rate_(kPaperFeatureRate), mean_regret_(1) {}

double FeatureBudget::GetFeatureRate(int num_candidates) const {
  return num_candidates <= min_num_features_ ? 1 : std::max(feature_rate_, min_num_features_ / num_candidates);
}

void FeatureBudget::UpdateFeatureRate(int num_candidates, const std::vector<int>& num_trees_since_selected,
                                      const TreeGainStats& gain_stats) {
  double regret = 0;
  for (const auto& gains : gain_stats.gains_by_split) {
    regret += EstimateRegret(gains, num_trees_since_selected, gain_stats.GetNullGainThreshold());
  }
  if (regret > 0) regret /= kRegretTolerance * gain_stats.num_rows * gain_stats.mean_null_gain;
  total_learning_rate_ += gain_stats.learning_rate;
  regret *= std::max(1.0, total_learning_rate_ / kReferenceTotalLearningRate);
  if (!std::isfinite(regret)) return;
  mean_regret_ = std::min(mean_regret_ + kRegretSmoothingFactor * (regret - mean_regret_), kMaxMeanRegret);
  feature_rate_ =
      std::clamp(GetFeatureRate(num_candidates) * std::exp(kLogRateStep * std::min(mean_regret_ - 1, kMaxStepsPerTree)),
                 kMinFeatureRate, 1.0);
}

}  // namespace LightGBM::ema_fs
