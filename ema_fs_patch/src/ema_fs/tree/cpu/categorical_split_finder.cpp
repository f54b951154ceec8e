#include <ema_fs/tree/cpu/categorical_split_finder.h>

#include <ema_fs/common/pipelined_loop.h>
#include <ema_fs/kernels/stable_argsort.h>
#include <ema_fs/tree/split_info.h>

#include <algorithm>
#include <cmath>

namespace LightGBM::ema_fs {
namespace {

// Returns two cutoffs: at least `count` keys are <= the first, and at least `count` are >= the second. They are order
// statistics of the minima and maxima of disjoint groups of keys.
std::pair<double, double> ComputeKeyCutoffs(const std::vector<double>& keys, int count) {
  const size_t num_groups = 2 * count;
  std::vector<double> minima(keys.begin(), keys.begin() + num_groups), maxima = minima;
  for (size_t begin = num_groups; begin + num_groups <= keys.size(); begin += num_groups) {
    for (size_t i = 0; i < num_groups; ++i) {
      minima[i] = std::min(minima[i], keys[begin + i]);
      maxima[i] = std::max(maxima[i], keys[begin + i]);
    }
  }
  std::nth_element(minima.begin(), minima.begin() + count - 1, minima.end());
  std::nth_element(maxima.begin(), maxima.end() - count, maxima.end());
  return {minima[count - 1], maxima[num_groups - count]};
}

}  // namespace

// Makes the first and last `count` elements of sorted_bins_ equal to those of a stable sort by keys_. It may remove the
// others.
void CategoricalSplitFinder::SortExtremes(int count) {
  // Without smoothing, an empty category's key is NaN.
  const bool has_nan = std::any_of(keys_.begin(), keys_.end(), [](double key) { return std::isnan(key); });
  if (!has_nan && keys_.size() > size_t{8} * count) {
    size_t num_kept = 0;
    RunPipelinedLoop(
        keys_.size(),
        [keys = keys_.data(), cutoffs = ComputeKeyCutoffs(keys_, count)](size_t i) {
          return (keys[i] <= cutoffs.first) | (keys[i] >= cutoffs.second);
        },
        [&num_kept, keys = keys_.data(), bin_indices = sorted_bins_.data()](size_t i, size_t is_kept) {
          bin_indices[num_kept] = bin_indices[i];
          keys[num_kept] = keys[i];
          num_kept += is_kept;
        });
    sorted_bins_.resize(num_kept);
    keys_.resize(num_kept);
  }
  unsorted_bins_ = sorted_bins_;
  StableArgsort(kernels_, &keys_, sorted_bins_.data());
  for (int& entry : sorted_bins_) entry = unsorted_bins_[entry];
}

bool CategoricalSplitFinder::FindBestSplit(const LeafSums& input_leaf, const HistogramEntry* bins, int num_bin,
                                           Random* random, SplitInfo* split) {
  LeafSums leaf = input_leaf;
  const SplitParams& params = leaf.params;
  const GainCalculator<double> parent_gains = {params, leaf.output};
  const double min_gain_shift =
      (params.path_smooth > 0 ? parent_gains.ComputeLeafGainGivenOutput(GetLeafStats(leaf), leaf.output)
                              : parent_gains.ComputeLeafGain(GetLeafStats(leaf))) +
      params.min_gain;
  const bool is_one_hot = num_bin <= config_.max_cat_to_onehot;
  if (!is_one_hot) leaf.params.l2 += config_.cat_l2;
  const GainCalculator<double> gains = {params, leaf.output};
  const ChildOutputBounds<double> bounds = {leaf.min_output, leaf.max_output, leaf.min_output, leaf.max_output};
  const double hessian = GetHessianWithEpsilon(leaf), padding = GetHessianEpsilon(params),
               count_per_hessian = leaf.count / hessian;
  const auto estimate_count = [=](HistogramEntry sum) -> double {
    return Common::RoundInt(sum[1] * count_per_hessian);
  };
  const auto is_too_small = [&](const ChildStats<double>& side) {
    return side.count < params.min_data || side.hessian * params.hessian_scale < params.min_hessian;
  };

  bool is_splittable = false;
  double best_gain = kMinScore;
  ChildStats<double> best_left = {};
  const auto update_best_split = [&](const ChildStats<double>& left, const ChildStats<double>& right) {
    const double gain =
        gains.ComputeSplitGain(DequantizeStats(params, left), DequantizeStats(params, right), bounds, 0);
    if (gain <= min_gain_shift) return false;
    is_splittable = true;
    if (!(gain > best_gain)) return false;
    best_gain = gain;
    best_left = left;
    return true;
  };

  // Bin 0 contains the rare categories, and always goes right.
  int best_bin = 0, best_num_categories = 0;
  bool best_is_descending = false;
  if (is_one_hot) {
    const int random_threshold = random && num_bin > 1 ? 1 + random->NextInt(0, num_bin - 1) : 0;
    for (int bin = 1; bin < num_bin; ++bin) {
      const ChildStats<double> left = {bins[bin][0], bins[bin][1], estimate_count(bins[bin])};
      const ChildStats<double> right = {leaf.gradient - left.gradient, hessian - left.hessian - padding,
                                        leaf.count - left.count};
      if (is_too_small(left) || is_too_small(right) || (random && bin != random_threshold)) continue;
      if (update_best_split({left.gradient, left.hessian + padding, left.count}, right)) best_bin = bin;
    }
  } else {
    sorted_bins_.resize(num_bin);
    int num_used_bins = 0;
    const double smoothing = config_.cat_smooth;
    RunPipelinedLoop(
        num_bin - 1, [=](size_t i) { return estimate_count(bins[i + 1]) >= smoothing; },
        [&num_used_bins, bin_indices = sorted_bins_.data()](size_t i, int is_used) {
          bin_indices[num_used_bins] = static_cast<int>(i + 1);
          num_used_bins += is_used;
        });
    sorted_bins_.resize(num_used_bins);
    keys_.resize(num_used_bins);
    std::transform(sorted_bins_.begin(), sorted_bins_.end(), keys_.begin(), [&](int bin) {
      return bins[bin][0] * params.gradient_scale / (bins[bin][1] * params.hessian_scale + smoothing);
    });
    const int max_num_categories = std::min(config_.max_cat_threshold, (num_used_bins + 1) / 2);
    SortExtremes(max_num_categories);
    const int random_threshold = random && max_num_categories > 1 ? random->NextInt(0, max_num_categories - 1) : 0;
    for (const bool is_descending : {false, true}) {
      ChildStats<double> left = {0, padding, 0};
      double group_count = 0;
      for (int i = 0; i < max_num_categories; ++i) {
        const HistogramEntry sum = bins[is_descending ? sorted_bins_.rbegin()[i] : sorted_bins_[i]];
        left = {left.gradient + sum[0], left.hessian + sum[1], left.count + estimate_count(sum)};
        group_count += estimate_count(sum);
        if (is_too_small(left)) continue;
        const ChildStats<double> right = {leaf.gradient - left.gradient, hessian - left.hessian,
                                          leaf.count - left.count};
        if (is_too_small(right) || right.count < config_.min_data_per_group) break;
        if (group_count < config_.min_data_per_group) continue;
        group_count = 0;
        if ((random && i != random_threshold) || !update_best_split(left, right)) continue;
        best_num_categories = i + 1;
        best_is_descending = is_descending;
      }
    }
  }
  if (best_gain == kMinScore) return is_splittable;

  *split = BuildSplitInfo(leaf, hessian, best_left, bounds);
  split->gain = best_gain - min_gain_shift;
  split->default_left = false;
  if (is_one_hot) split->cat_threshold.push_back(best_bin);
  const auto first = best_is_descending ? sorted_bins_.end() - best_num_categories : sorted_bins_.begin();
  split->cat_threshold.insert(split->cat_threshold.end(), first, first + best_num_categories);
  split->num_cat_threshold = static_cast<int>(split->cat_threshold.size());
  return true;
}

}  // namespace LightGBM::ema_fs
