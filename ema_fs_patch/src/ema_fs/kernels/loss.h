#ifndef EMA_FS_KERNELS_LOSS_H_
#define EMA_FS_KERNELS_LOSS_H_

namespace LightGBM::ema_fs {

struct LossRows {
  int count;
  const double* scores;
  const float* labels;
  const float* weights;  // may be null
  float *gradients, *hessians;
};

struct ExpLoss {
  enum Type { kBinary, kPoisson, kGamma, kTweedie } type;
  double parameter = 0;  // sigmoid, exp(poisson_max_delta_step), or tweedie_variance_power
  double class_weights[2] = {1, 1};
  int positive_class = -1;  // or -1 if all labels above 0 are positive
};

// The parameters that weight the pairs of one query in LambdaRank.
struct LambdarankLoss {
  double sigmoid;
  int truncation_level;
  double inverse_max_dcg;
  bool use_normalization;
  // LightGBM's sigmoid lookup table, which covers [-max_sigmoid_input, max_sigmoid_input].
  const double* sigmoid_table;
  int sigmoid_table_size;
  double max_sigmoid_input;
};

// The rows of a query by descending score. The arrays have kBatchSize elements of padding, with scores of -infinity.
struct RankedRows {
  int count;
  const double *scores, *labels, *gains, *discounts;
  float *gradients, *hessians;  // initially zero
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_KERNELS_LOSS_H_
