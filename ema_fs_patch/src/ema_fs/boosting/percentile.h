#ifndef EMA_FS_BOOSTING_PERCENTILE_H_
#define EMA_FS_BOOSTING_PERCENTILE_H_

#include <utility>
#include <vector>

namespace LightGBM::ema_fs {

// Weights are float32, so scaling them changes a cumulative weight by up to this fraction of the total.
constexpr double kWeightTolerance = 1e-7;

// LightGBM's percentile, which interpolates between the two nearest values. `values` must not be empty. T is float or
// double.
template <typename T>
T ComputePercentile(std::vector<T> values, double alpha);

template <typename T, typename ValueGetter>
T ComputePercentile(int count, ValueGetter get_value, double alpha) {
  std::vector<T> values(count);
  for (int i = 0; i < count; ++i) values[i] = get_value(i);
  return ComputePercentile(std::move(values), alpha);
}

// Returns the value at which the cumulative weight exceeds `alpha` times the total weight, or the mean of two adjacent
// values if it equals that weight between them. The result minimizes the weighted quantile loss, and does not depend on
// the scale of the weights. `rows` contains (value, weight) pairs.
double ComputeWeightedPercentile(std::vector<std::pair<double, double>> rows, double alpha);

template <typename ValueGetter, typename WeightGetter>
double ComputeWeightedPercentile(int count, ValueGetter get_value, WeightGetter get_weight, double alpha) {
  std::vector<std::pair<double, double>> rows(count);
  for (int i = 0; i < count; ++i) rows[i] = {get_value(i), get_weight(i)};
  return ComputeWeightedPercentile(std::move(rows), alpha);
}

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_BOOSTING_PERCENTILE_H_
