// LightGBM's formulas for leaf output and split gain, with the same order of operations, for scalars or SIMD vectors.
// Kernels include this file, so it has internal linkage and calls no standard library function.
#ifndef EMA_FS_COMMON_GAIN_H_
#define EMA_FS_COMMON_GAIN_H_

#include <ema_fs/common/simd_vector.h>
#include <ema_fs/common/split_params.h>

namespace LightGBM::ema_fs {
namespace {

// The sums over the rows of a leaf, or of one child of a split.
template <typename V>
struct ChildStats {
  V gradient, hessian, count;
};

// The range to which monotone constraints limit the output of each child.
template <typename V>
struct ChildOutputBounds {
  V left_min, left_max, right_min, right_max;
};

// The parameters that a GainCalculator supports at compile time. Each value includes the preceding ones.
enum class GainOptions { kL2, kL1, kAll };

template <typename V, GainOptions kOptions = GainOptions::kAll>
struct GainCalculator {
  static constexpr bool kHasAllOptions = kOptions == GainOptions::kAll;

  SplitParams params;
  double parent_output;

  static V Clamp(V value, V lower_bound, V upper_bound) {
    return value < lower_bound ? lower_bound : (value > upper_bound ? upper_bound : value);
  }

  V ApplyL1Threshold(V gradient) const {
    if (kOptions == GainOptions::kL2) return gradient;
    const V min_gradient = BroadcastScalar<V>(-params.l1), max_gradient = BroadcastScalar<V>(params.l1),
            lower_clamped = gradient > min_gradient ? gradient : min_gradient;
    return gradient - (lower_clamped < max_gradient ? lower_clamped : max_gradient);
  }

  V ComputeLeafOutput(const ChildStats<V>& stats) const {
    const V regularized_gradient = ApplyL1Threshold(stats.gradient);
    // A gradient that the L1 threshold reduces to zero keeps its sign.
    V output = -(regularized_gradient == 0 ? stats.gradient * 0.0 : regularized_gradient) / (stats.hessian + params.l2);
    if (params.max_delta_step > 0) {
      output = Clamp(output, BroadcastScalar<V>(-params.max_delta_step), BroadcastScalar<V>(params.max_delta_step));
    }
    if (params.path_smooth > 0) {
      const V weight = stats.count / params.path_smooth;
      output = output * weight / (weight + 1) + parent_output / (weight + 1);
    }
    return output;
  }

  V ComputeLeafGainGivenOutput(const ChildStats<V>& stats, V output) const {
    return -(2.0 * ApplyL1Threshold(stats.gradient) * output + (stats.hessian + params.l2) * output * output);
  }

  V ComputeLeafGain(const ChildStats<V>& stats) const {
    if (kHasAllOptions && (params.max_delta_step > 0 || params.path_smooth > 0))
      return ComputeLeafGainGivenOutput(stats, ComputeLeafOutput(stats));
    const V gradient = ApplyL1Threshold(stats.gradient);
    return gradient * gradient / (stats.hessian + params.l2);
  }

  // The gain before the parent's gain is subtracted. `monotone_type` is the feature's monotone constraint.
  V ComputeSplitGain(const ChildStats<V>& left, const ChildStats<V>& right, const ChildOutputBounds<V>& bounds,
                     V monotone_type) const {
    if (!kHasAllOptions || !params.monotone) return ComputeLeafGain(left) + ComputeLeafGain(right);
    const V left_output = Clamp(ComputeLeafOutput(left), bounds.left_min, bounds.left_max);
    const V right_output = Clamp(ComputeLeafOutput(right), bounds.right_min, bounds.right_max);
    const V gain = ComputeLeafGainGivenOutput(left, left_output) + ComputeLeafGainGivenOutput(right, right_output);
    return monotone_type * left_output > monotone_type * right_output ? BroadcastScalar<V>(-__builtin_inf()) : gain;
  }
};

// The epsilon that LightGBM adds to a sum of hessians to avoid division by zero. It is 0 for quantized hessians.
inline double GetHessianEpsilon(const SplitParams& params) { return params.quantized ? 0 : kHessianEpsilon; }

inline double GetHessianWithEpsilon(const LeafSums& leaf) { return leaf.hessian + 2 * GetHessianEpsilon(leaf.params); }

// Converts sums from histogram units to gradient and hessian units.
template <typename V>
inline ChildStats<V> DequantizeStats(const SplitParams& params, ChildStats<V> stats) {
  return {stats.gradient * params.gradient_scale, stats.hessian * params.hessian_scale, stats.count};
}

inline ChildStats<double> GetLeafStats(const LeafSums& leaf) {
  return DequantizeStats<double>(leaf.params,
                                 {leaf.gradient, GetHessianWithEpsilon(leaf), static_cast<double>(leaf.count)});
}

}  // namespace
}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_COMMON_GAIN_H_
