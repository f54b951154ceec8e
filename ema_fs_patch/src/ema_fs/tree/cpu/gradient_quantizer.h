#ifndef EMA_FS_TREE_CPU_GRADIENT_QUANTIZER_H_
#define EMA_FS_TREE_CPU_GRADIENT_QUANTIZER_H_

#include <LightGBM/config.h>
#include <ema_fs/common/split_params.h>
#include <ema_fs/tree/cpu/row_partitioner.h>

#include <random>
#include <vector>

namespace LightGBM::ema_fs {

// use_quantized_grad, with LightGBM's random stream. Gradients and hessians become small integers, whose sums are exact
// in doubles, so they use the same code path as unquantized ones.
class GradientQuantizer {
 public:
  GradientQuantizer(const Config& config, const ExecutionContext& execution, data_size_t num_rows);

  bool MatchesConfig(const Config& config) const {
    return num_bins_ == config.num_grad_quant_bins && seed_ == config.seed &&
           is_stochastic_ == config.stochastic_rounding;
  }

  // Quantizes the rows of a new tree, and stores the scales in `params`. Collective in distributed training.
  void QuantizeRows(bool is_constant_hessian, RowPartitioner* rows, SplitParams* params);

 private:
  int num_bins_, seed_;
  bool is_stochastic_;
  std::vector<double> gradient_noise_, hessian_noise_;  // empty without stochastic rounding
  std::mt19937 offset_generator_;                       // for each tree's offset in the noise
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_CPU_GRADIENT_QUANTIZER_H_
