#include <ema_fs/boosting/percentile.h>

#include <algorithm>
#include <cmath>
#include <functional>

namespace LightGBM::ema_fs {
namespace {

// Removes the values that a sample shows to be far from the ranks `*rank` and `*rank + 1` in descending order, and
// updates `*rank`. Selection on the remaining values has far fewer branch mispredictions.
template <typename T>
void FilterValuesNearRank(std::vector<T>* values, int* rank) {
  const int count = static_cast<int>(values->size()), sample_size = static_cast<int>(2 * std::sqrt(count));
  if (count < 256) return;
  std::vector<T> sample(sample_size), candidates(count + 1);
  for (int i = 0; i < sample_size; ++i) sample[i] = (*values)[i * (count / sample_size)];
  std::sort(sample.begin(), sample.end(), std::greater());
  const double quantile = 1.0 * *rank / count, margin = 2 + 2.5 * std::sqrt(sample_size * quantile * (1 - quantile));
  const auto get_sample = [&](double position) {
    return position < 0 ? INFINITY : position >= sample_size ? -INFINITY : sample[position];
  };
  const T high = get_sample(quantile * sample_size - margin), low = get_sample(quantile * sample_size + margin);
  int num_above = 0, num_candidates = 0;
  for (T value : *values) {
    candidates[num_candidates] = value;
    num_above += value > high;
    num_candidates += (value <= high) & (value >= low);
  }
  if (num_above > *rank || num_above + num_candidates < *rank + 2) return;
  values->assign(candidates.begin(), candidates.begin() + num_candidates);
  *rank -= num_above;
}

}  // namespace

template <typename T>
T ComputePercentile(std::vector<T> values, double alpha) {
  const double position = (values.size() - 1.0) * (1 - alpha);
  int rank = static_cast<int>(position);
  const double fraction = position - rank;
  if (rank + size_t{1} >= values.size()) return *std::min_element(values.begin(), values.end());
  FilterValuesNearRank(&values, &rank);
  std::nth_element(values.begin(), values.begin() + rank, values.end(), std::greater());
  const T upper = values[rank], lower = *std::max_element(values.begin() + rank + 1, values.end());
  return static_cast<T>(upper - (upper - lower) * fraction);
}

template float ComputePercentile(std::vector<float>, double);
template double ComputePercentile(std::vector<double>, double);

double ComputeWeightedPercentile(std::vector<std::pair<double, double>> rows, double alpha) {
  rows.erase(std::remove_if(rows.begin(), rows.end(), [](const auto& row) { return !(row.second > 0); }), rows.end());
  if (rows.empty()) return 0;
  std::sort(rows.begin(), rows.end());
  double total_weight = 0;
  for (const auto& row : rows) total_weight += row.second;
  const double tolerance = kWeightTolerance * total_weight;
  double cumulative_weight = 0;
  for (size_t i = 0; i + 1 < rows.size(); ++i) {
    cumulative_weight += rows[i].second;
    if (cumulative_weight > alpha * total_weight + tolerance) return rows[i].first;
    if (cumulative_weight >= alpha * total_weight - tolerance) return (rows[i].first + rows[i + 1].first) / 2;
  }
  return rows.back().first;
}

}  // namespace LightGBM::ema_fs
