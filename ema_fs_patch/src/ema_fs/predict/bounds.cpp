#include <ema_fs/predict/bounds.h>

#include <LightGBM/tree.h>

#include <algorithm>
#include <vector>

namespace LightGBM::ema_fs {

std::pair<double, double> ComputeScoreBounds(const Model& model) {
  std::vector<double> lower(model.num_classes), upper(model.num_classes);
  for (int tree = 0; tree < model.num_trees; ++tree) {
    lower[tree % model.num_classes] += model[tree].GetLowerBoundValue();
    upper[tree % model.num_classes] += model[tree].GetUpperBoundValue();
  }
  const int divisor = model.is_forest ? std::max(1, model.num_trees / model.num_classes) : 1;
  return {*std::min_element(lower.begin(), lower.end()) / divisor,
          *std::max_element(upper.begin(), upper.end()) / divisor};
}

}  // namespace LightGBM::ema_fs
