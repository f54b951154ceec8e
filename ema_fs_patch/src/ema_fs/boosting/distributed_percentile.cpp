#include <ema_fs/boosting/distributed_percentile.h>

#include <LightGBM/network.h>
#include <ema_fs/boosting/percentile.h>
#include <ema_fs/common/execution_context.h>
#include <ema_fs/common/radix_sort.h>

#include <algorithm>
#include <cmath>

namespace LightGBM::ema_fs {
namespace {

constexpr int kDigitBits = 4, kNumDigits = 1 << kDigitBits;

// Distributed radix selection: finds the smallest value at which the cumulative weight over all ranks reaches
// `target_weight`, one digit of its sort key at a time.
class RadixSelector {
 public:
  RadixSelector(const WeightedValues& values, double target_weight) : remaining_weight_(target_weight) {
    for (const auto& [value, weight] : values) {
      if (weight > 0) candidates_.emplace_back(ToSortKey<uint64_t>(value), weight);
    }
  }

  void AccumulateDigitWeights(int shift, double* weights) const {
    for (const auto& [key, weight] : candidates_) weights[(key >> shift) % kNumDigits] += weight;
  }

  void SelectDigit(int shift, const double* global_weights) {
    uint64_t digit = 0;
    double weight_below = 0, cumulative_weight = 0;
    // If rounding error keeps the cumulative weight below the target, the largest digit that occurs is selected.
    for (int next = 0; next < kNumDigits && cumulative_weight < remaining_weight_; ++next) {
      if (global_weights[next] == 0) continue;
      digit = next;
      weight_below = std::exchange(cumulative_weight, cumulative_weight + global_weights[next]);
    }
    remaining_weight_ -= weight_below;
    key_ |= digit << shift;
    const auto is_excluded = [&](const auto& candidate) { return candidate.first >> shift != key_ >> shift; };
    candidates_.erase(std::remove_if(candidates_.begin(), candidates_.end(), is_excluded), candidates_.end());
  }

  double value() const { return FromSortKey<double>(key_); }

 private:
  std::vector<std::pair<uint64_t, double>> candidates_;
  double remaining_weight_;
  uint64_t key_ = 0;
};

}  // namespace

std::vector<double> ComputeGlobalPercentiles(const std::vector<WeightedValues>& groups, double alpha,
                                             bool has_weights) {
  std::vector<double> total_weights(groups.size());
  double num_values = 0;
  for (size_t group = 0; group < groups.size(); ++group) {
    for (const auto& entry : groups[group]) total_weights[group] += std::max(0.0, entry.second);
    num_values += groups[group].size();
  }
  // The extra element sums to the number of ranks that have weights.
  total_weights.push_back(has_weights);
  total_weights = Network::GlobalSum(&total_weights);

  // A percentile interpolates between two values: upper - (upper - lower) * fractions[group].
  std::vector<RadixSelector> selectors;
  std::vector<double> fractions(groups.size(), 0.5);
  for (size_t group = 0; group < groups.size(); ++group) {
    const double total = total_weights[group];
    double lower = (alpha - kWeightTolerance) * total, upper = (alpha + kWeightTolerance) * total;
    if (total_weights.back() == 0) {
      double num_above;
      fractions[group] = std::modf((total - 1) * (1 - alpha), &num_above);
      upper = total - num_above;
      lower = upper - 1;
    }
    selectors.emplace_back(groups[group], std::max(lower, std::numeric_limits<double>::min()));
    selectors.emplace_back(groups[group], upper);
  }
  const auto execution = ExecutionContext::FromProcessSettings();
  const int num_selectors = static_cast<int>(selectors.size());
  for (int shift = 64 - kDigitBits; shift >= 0; shift -= kDigitBits) {
    std::vector<double> weights(selectors.size() * kNumDigits);
    execution.ParallelFor(num_selectors, execution.GetNumThreadsForCost(num_values), [&](int i, int) {
      selectors[i].AccumulateDigitWeights(shift, &weights[size_t{1} * i * kNumDigits]);
    });
    weights = Network::GlobalSum(&weights);
    execution.ParallelFor(num_selectors, execution.GetNumThreadsForCost(num_values),
                          [&](int i, int) { selectors[i].SelectDigit(shift, &weights[size_t{1} * i * kNumDigits]); });
  }
  std::vector<double> percentiles(groups.size());
  for (size_t group = 0; group < groups.size(); ++group) {
    const double lower = selectors[2 * group].value(), upper = selectors[2 * group + 1].value();
    if (total_weights[group] > 0) percentiles[group] = upper - (upper - lower) * fractions[group];
  }
  return percentiles;
}

double ComputeGlobalLabelPercentile(const QuantileLoss& loss) {
  std::vector<WeightedValues> labels(1);
  for (data_size_t row = 0; row < loss.num_rows; ++row) {
    labels[0].emplace_back(loss.labels[row], loss.weights ? loss.weights[row] : 1);
  }
  return ComputeGlobalPercentiles(labels, loss.alpha, loss.weights != nullptr)[0];
}

}  // namespace LightGBM::ema_fs
