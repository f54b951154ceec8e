#ifndef EMA_FS_TREE_SPLIT_INFO_H_
#define EMA_FS_TREE_SPLIT_INFO_H_

#include <LightGBM/config.h>
#include <ema_fs/common/gain.h>
#include <treelearner/split_info.hpp>

#include <algorithm>

namespace LightGBM::ema_fs {
namespace {

inline SplitParams GetSplitParams(const Config& config) {
  return {config.min_data_in_leaf,
          config.min_sum_hessian_in_leaf,
          config.min_gain_to_split,
          config.lambda_l1,
          config.lambda_l2,
          std::max(0.0, config.max_delta_step),
          config.path_smooth > kEpsilon ? config.path_smooth : 0,
          !config.monotone_constraints.empty(),
          false,
          1,
          1};
}

// The output of a leaf with these sums, neither smoothed nor constrained.
inline double ComputeUnconstrainedOutput(SplitParams params, double gradient, double hessian) {
  params.path_smooth = 0;
  return GainCalculator<double>{params, 0}.ComputeLeafOutput({gradient, hessian, 0});
}

// Computes the sums, estimated counts and outputs of both children. `left` and the leaf's `hessian` include the hessian
// padding.
inline SplitInfo BuildSplitInfo(const LeafSums& leaf, double hessian, ChildStats<double> left,
                                const ChildOutputBounds<double>& bounds) {
  const SplitParams& params = leaf.params;
  ChildStats<double> right = {leaf.gradient - left.gradient, hessian - left.hessian, leaf.count - left.count};
  if (params.quantized) {
    for (ChildStats<double>* side : {&left, &right})
      side->count = Common::RoundInt(side->hessian * (leaf.count / hessian));
  }
  left = DequantizeStats(params, left);
  right = DequantizeStats(params, right);
  const GainCalculator<double> gains = {params, leaf.output};
  SplitInfo split;
  split.left_output = gains.ComputeLeafOutput(left);
  split.right_output = gains.ComputeLeafOutput(right);
  if (params.monotone) {
    split.left_output = gains.Clamp(split.left_output, bounds.left_min, bounds.left_max);
    split.right_output = gains.Clamp(split.right_output, bounds.right_min, bounds.right_max);
  }
  split.left_count = static_cast<data_size_t>(left.count);
  split.right_count = static_cast<data_size_t>(right.count);
  split.left_sum_gradient = left.gradient;
  split.right_sum_gradient = right.gradient;
  split.left_sum_hessian = left.hessian - GetHessianEpsilon(params);
  split.right_sum_hessian = right.hessian - GetHessianEpsilon(params);
  return split;
}

}  // namespace
}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_SPLIT_INFO_H_
