#ifndef EMA_FS_COMMON_SPLIT_PARAMS_H_
#define EMA_FS_COMMON_SPLIT_PARAMS_H_

namespace LightGBM::ema_fs {

constexpr double kHessianEpsilon = 1e-15f;

// The parameters that determine which splits are valid, and their gain.
struct SplitParams {
  int min_data;
  double min_hessian, min_gain;
  double l1, l2, max_delta_step, path_smooth;  // 0 if disabled
  bool monotone;

  // Quantized gradients and hessians are integer multiples of these scales. Without quantization the scales are 1.
  bool quantized;
  double gradient_scale, hessian_scale;
};

// The inputs of the split search for one leaf.
struct LeafSums {
  SplitParams params;
  double gradient, hessian;  // in histogram units
  int count;
  double output;  // path smoothing shrinks the children's outputs towards this value
  double min_output, max_output;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_COMMON_SPLIT_PARAMS_H_
