#include <ema_fs/tree/cpu/gradient_quantizer.h>

#include <LightGBM/network.h>
#include <LightGBM/utils/threading.h>
#include <ema_fs/collective/collectives.h>

#include <algorithm>
#include <cmath>

namespace LightGBM::ema_fs {

GradientQuantizer::GradientQuantizer(const Config& config, const ExecutionContext& execution, data_size_t num_rows)
    : num_bins_(config.num_grad_quant_bins),
      seed_(config.seed),
      is_stochastic_(config.stochastic_rounding),
      offset_generator_(config.seed) {
  if (!config.stochastic_rounding) return;
  gradient_noise_.resize(num_rows);
  hessian_noise_.resize(num_rows);
  const int num_threads = execution.num_threads();
  int num_blocks;
  data_size_t block_size;
  Threading::BlockInfo<data_size_t>(num_threads, num_rows, 512, &num_blocks, &block_size);
  execution.ParallelFor(2 * num_blocks, num_blocks, [&](int task, int) {
    const int block = task / 2, is_hessian = task % 2;
    std::mt19937 generator(config.seed + block + is_hessian * num_threads);
    std::uniform_real_distribution<double> uniform;
    std::vector<double>& noise = is_hessian ? hessian_noise_ : gradient_noise_;
    for (data_size_t i = block * block_size; i < std::min((block + 1) * block_size, num_rows); ++i) {
      noise[i] = uniform(generator);
    }
  });
}

void GradientQuantizer::QuantizeRows(bool is_constant_hessian, RowPartitioner* rows, SplitParams* params) {
  score_t max_gradient = 0, max_hessian = 0;
  rows->ForEachRow(0, [&](const Row& row) {
    max_gradient = std::max(max_gradient, std::fabs(row.gradient));
    max_hessian = std::max(max_hessian, std::fabs(row.hessian));
  });
  std::vector<double> max_magnitudes = {max_gradient, max_hessian};
  if (Network::num_machines() > 1) max_magnitudes = AllreduceMax(max_magnitudes);
  params->quantized = true;
  params->gradient_scale = max_magnitudes[0] / std::max(1, num_bins_ / 2);
  params->hessian_scale = is_constant_hessian ? max_magnitudes[1] : max_magnitudes[1] / num_bins_;
  const auto invert_scale = [](double scale) { return scale > 0 ? 1 / scale : 0; };
  const double inverse_gradient_scale = invert_scale(params->gradient_scale),
               inverse_hessian_scale = invert_scale(params->hessian_scale);

  const auto noise_size = static_cast<data_size_t>(gradient_noise_.size()), bag_size = std::max(1, rows->leaf_count(0));
  const data_size_t offset = std::uniform_int_distribution<data_size_t>(0, noise_size)(offset_generator_) % bag_size;
  const auto truncate_to_integer = [](double value) { return static_cast<score_t>(static_cast<int>(value)); };
  rows->TransformRows([&](data_size_t bag_index, Row* row) {
    const data_size_t noise_index = bag_index - (bag_index < bag_size - offset ? -offset : bag_size - offset);
    const double noise = noise_size > 0 ? gradient_noise_[noise_index] : 0.5;
    row->gradient = truncate_to_integer(row->gradient * inverse_gradient_scale + (row->gradient >= 0 ? noise : -noise));
    row->hessian = is_constant_hessian ? 1
                                       : truncate_to_integer(row->hessian * inverse_hessian_scale +
                                                             (noise_size > 0 ? hessian_noise_[noise_index] : 0.5));
  });
}

}  // namespace LightGBM::ema_fs
