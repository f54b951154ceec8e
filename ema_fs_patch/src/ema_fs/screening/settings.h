#ifndef EMA_FS_SCREENING_SETTINGS_H_
#define EMA_FS_SCREENING_SETTINGS_H_

#include <optional>

namespace LightGBM::ema_fs {

// The feature rate of the EMA-FS paper. It is the default if ema_fs_explore_rate is 0, and the initial rate of the
// automatic budget.
constexpr double kPaperFeatureRate = 0.3;

// The ema_fs_* parameters for the policy, with defaults and implied values resolved.
struct Settings {
  std::optional<double> feature_rate;  // empty if unset or auto
  int warmup_trees;
  double alpha;
  bool stochastic;
  double beta;
  double explore_rate;
  int seed;

  // The budget estimates regret from explored features, so it requires explore_rate > 0.
  bool is_automatic() const { return !feature_rate && explore_rate > 0; }
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_SCREENING_SETTINGS_H_
