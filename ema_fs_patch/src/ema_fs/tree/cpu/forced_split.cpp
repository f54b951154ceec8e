#include <ema_fs/tree/cpu/forced_split.h>

#include <ema_fs/tree/split_info.h>

namespace LightGBM::ema_fs {

SplitInfo ComputeForcedSplit(const LeafSums& input_leaf, const BinFeature& feature, double threshold_value,
                             const HistogramEntry* bins) {
  LeafSums leaf = input_leaf;
  leaf.params.monotone = false;
  const BinMetadata& metadata = feature.metadata;
  const int threshold = static_cast<int>(feature.mapper->ValueToBin(threshold_value));
  if (!metadata.is_numerical && threshold == 0) {
    Log::Warning("Invalid categorical threshold split");
    return {};
  }
  // One side is summed: the bins right of a numerical threshold, except missing values, or the category that goes left.
  const bool has_missing = feature.mapper->missing_type() != MissingType::None;
  const int missing_bin =
      metadata.missing_is_nan ? metadata.num_bin - 1 : static_cast<int>(feature.mapper->GetDefaultBin());
  ChildStats<double> summed_side = {0, GetHessianEpsilon(leaf.params), 0};
  for (int bin = metadata.num_bin - 1; bin > 0; --bin) {
    if (metadata.is_numerical ? bin <= threshold || (has_missing && bin == missing_bin) : bin != threshold) continue;
    summed_side = {summed_side.gradient + bins[bin][0], summed_side.hessian + bins[bin][1],
                   summed_side.count + Common::RoundInt(bins[bin][1] * (leaf.count / leaf.hessian))};
  }
  const ChildStats<double> other_side = {leaf.gradient - summed_side.gradient, leaf.hessian - summed_side.hessian,
                                         leaf.count - summed_side.count};

  const GainCalculator<double> gains = {leaf.params, leaf.output};
  const auto compute_gain = [&](const ChildStats<double>& side) {
    return gains.ComputeLeafGainGivenOutput(DequantizeStats(leaf.params, side),
                                            gains.ComputeLeafOutput(DequantizeStats(leaf.params, side)));
  };
  const double min_gain_shift =
      gains.ComputeLeafGainGivenOutput(DequantizeStats<double>(leaf.params, {leaf.gradient, leaf.hessian, 0}),
                                       leaf.output) +
      leaf.params.min_gain;
  const double gain = compute_gain(summed_side) + compute_gain(other_side);
  if (!(gain > min_gain_shift) || std::isinf(gain)) {
    Log::Warning("'Forced Split' will be ignored since the gain getting worse.");
    return {};
  }
  SplitInfo split = BuildSplitInfo(leaf, leaf.hessian, metadata.is_numerical ? other_side : summed_side, {});
  split.feature = feature.real_index;
  split.gain = gain - min_gain_shift;
  split.default_left = metadata.is_numerical;
  split.threshold = threshold;
  if (!metadata.is_numerical) split.cat_threshold.assign(split.num_cat_threshold = 1, threshold);
  return split;
}

}  // namespace LightGBM::ema_fs
