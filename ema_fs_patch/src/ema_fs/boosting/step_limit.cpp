#include <ema_fs/boosting/step_limit.h>

#include <algorithm>
#include <cmath>

namespace LightGBM::ema_fs {

namespace {

// In log-odds. A step of at most this magnitude is never limited.
constexpr double kMinLogitStepLimit = 5;

// The trees of a random forest are independent, so their steps cannot diverge.
bool ShouldLimitLogits(const Config& config) {
  return (config.objective == "binary" || config.objective == "multiclass" || config.objective == "multiclassova") &&
         config.boosting != "rf" && config.ema_fs.is_enabled() && config.ema_fs.GetSettings(0).is_automatic();
}

double ComputeMaxLogitStep(double step, const Config& config) {
  const double scale = config.objective == "multiclass" ? 1 : config.sigmoid;
  // Hessians grow at most exponentially, so the logarithm of the Newton step never exceeds the optimal leaf value.
  return std::max(kMinLogitStepLimit, std::log1p(scale * std::fabs(step)) + std::log(2.0)) / scale;
}

double ClipMagnitude(double step, double max_magnitude) {
  return std::fabs(step) > max_magnitude ? std::copysign(max_magnitude, step) : step;
}

}  // namespace

double LimitStep(double step, double shrinkage, const Config& config) {
  if (ShouldLimitLogits(config)) return ClipMagnitude(step, ComputeMaxLogitStep(step, config) / shrinkage);
  // poisson, gamma and tweedie are Tweedie losses of power 1, 2 and in between. LightGBM multiplies the poisson
  // hessians by exp(poisson_max_delta_step).
  const bool is_poisson = config.objective == "poisson";
  if (!is_poisson && config.objective != "gamma" && config.objective != "tweedie") return step;
  const double power = is_poisson ? 1 : config.objective == "gamma" ? 2 : config.tweedie_variance_power;
  const double newton_step = is_poisson ? step * std::exp(config.poisson_max_delta_step) : step;
  // The logarithm of the ratio of labels to predictions. It is NaN or infinite if no labels could produce `step`.
  const double exact_step = std::log1p((2 - power) * newton_step) - std::log1p((1 - power) * newton_step);
  return ClipMagnitude(step, (std::fabs(exact_step) + std::log(2.0)) / shrinkage);
}

void LimitSteps(Tree* tree, double shrinkage, const Config& config) {
  for (int leaf = 0; leaf < tree->num_leaves(); ++leaf) {
    const double step = tree->LeafOutput(leaf), limited_step = LimitStep(step, shrinkage, config);
    if (limited_step == step) continue;
    tree->SetLeafOutput(leaf, limited_step);
    if (!tree->is_linear()) continue;
    // The leaf's linear model would overshoot too, so it is replaced by the constant.
    tree->SetLeafConst(leaf, limited_step);
    tree->SetLeafCoeffs(leaf, std::vector<double>(tree->LeafCoeffs(leaf).size()));
  }
}

}  // namespace LightGBM::ema_fs
