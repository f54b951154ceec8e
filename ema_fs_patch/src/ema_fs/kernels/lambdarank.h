// LambdaRank gradients. Pairs are computed in SIMD lanes and summed in LightGBM's order.
#ifndef EMA_FS_KERNELS_LAMBDARANK_H_
#define EMA_FS_KERNELS_LAMBDARANK_H_

#include <ema_fs/kernels/kernels.h>
#include <ema_fs/kernels/simd_ops.h>

namespace LightGBM::ema_fs {
namespace {

double ComputeLambdarankGradients(const LambdarankLoss& input_loss, bool normalize_by_score_delta,
                                  const RankedRows& input_rows) {
  // Each stage is a separate loop over this many pairs, so that cache misses in the sigmoid table overlap.
  constexpr int kPairsPerBlock = 128;
  const LambdarankLoss loss = input_loss;
  const RankedRows rows = input_rows;
  const double table_index_factor = loss.sigmoid_table_size / (2 * loss.max_sigmoid_input),
               max_table_index = loss.sigmoid_table_size - 1;
  double sum_lambdas = 0;
  for (int upper_row = 0;
       upper_row < rows.count - 1 && upper_row < loss.truncation_level && rows.scores[upper_row] > -kInfinity;
       ++upper_row) {
    const double score = rows.scores[upper_row], label = rows.labels[upper_row], gain = rows.gains[upper_row],
                 discount = rows.discounts[upper_row];
    float upper_gradient = rows.gradients[upper_row], upper_hessian = rows.hessians[upper_row];
    for (int first_row = upper_row + 1; first_row < rows.count; first_row += kPairsPerBlock) {
      const int num_pairs = rows.count - first_row < kPairsPerBlock ? rows.count - first_row : kPairsPerBlock;
      alignas(64) double delta_ndcgs[kPairsPerBlock], probabilities[kPairsPerBlock], lambdas[kPairsPerBlock];
      alignas(64) float gradients[kPairsPerBlock], hessians[kPairsPerBlock];
      alignas(64) int32_t table_indices[kPairsPerBlock];
      const auto get_sign = [&](int i) {
        return Load<Doubles>(rows.labels + first_row + i) < label ? BroadcastScalar<Doubles>(1.0)
                                                                  : BroadcastScalar<Doubles>(-1.0);
      };
      int padded_end = 0;
      for (; padded_end < num_pairs; padded_end += kDoubleLanes) {
        const int row = first_row + padded_end;
        const Doubles scores = Load<Doubles>(rows.scores + row), sign = get_sign(padded_end),
                      delta_score = score - scores;
        Doubles delta_ndcg = sign * (gain - Load<Doubles>(rows.gains + row)) *
                             (discount - Load<Doubles>(rows.discounts + row)) * loss.inverse_max_dcg;
        if (normalize_by_score_delta) delta_ndcg /= double{0.01f} + delta_score;
        const auto is_valid_pair = (Load<Doubles>(rows.labels + row) != label) & (scores > -kInfinity);
        Store(is_valid_pair ? delta_ndcg : Doubles{}, delta_ndcgs + padded_end);
        Doubles table_index = (sign * delta_score + loss.max_sigmoid_input) * table_index_factor;
        table_index = (is_valid_pair & (table_index > 0)) ? table_index : Doubles{};
        Store(__builtin_convertvector(
                  table_index < max_table_index ? table_index : BroadcastScalar<Doubles>(max_table_index),
                  Vector<int32_t, kDoubleLanes>),
              table_indices + padded_end);
      }
      for (int i = 0; i < padded_end; ++i) probabilities[i] = loss.sigmoid_table[table_indices[i]];
      for (int i = 0; i < padded_end; i += kDoubleLanes) {
        const Doubles probability = Load<Doubles>(probabilities + i), delta_ndcg = Load<Doubles>(delta_ndcgs + i),
                      lambda = probability * (-loss.sigmoid * delta_ndcg);
        const NarrowFloats gradient = __builtin_convertvector(get_sign(i) * lambda, NarrowFloats);
        const NarrowFloats hessian = __builtin_convertvector(
            probability * (1 - probability) * (loss.sigmoid * loss.sigmoid * delta_ndcg), NarrowFloats);
        Store(Load<NarrowFloats>(rows.gradients + first_row + i) - gradient, rows.gradients + first_row + i);
        Store(Load<NarrowFloats>(rows.hessians + first_row + i) + hessian, rows.hessians + first_row + i);
        Store(gradient, gradients + i);
        Store(hessian, hessians + i);
        Store(lambda, lambdas + i);
      }
      for (int i = 0; i < num_pairs; ++i) {
        upper_gradient += gradients[i];
        upper_hessian += hessians[i];
        sum_lambdas -= lambdas[i];
      }
    }
    rows.gradients[upper_row] = upper_gradient;
    rows.hessians[upper_row] = upper_hessian;
  }
  return 2 * sum_lambdas;
}

}  // namespace
}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_KERNELS_LAMBDARANK_H_
