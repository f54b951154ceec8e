#include <ema_fs/boosting/objective/ranking.h>

#include <LightGBM/metric.h>
#include <ema_fs/kernels/stable_argsort.h>

#include <algorithm>
#include <cmath>
#include <functional>

namespace LightGBM::ema_fs {

std::vector<int> RankByScore(const double* scores, int count) {
  std::vector<double> keys;
  keys.reserve(count + kBatchSize);
  std::transform(scores, scores + count, std::back_inserter(keys), std::negate());
  std::vector<int> order(count);
  StableArgsort(GetKernels(), &keys, order.data());
  return order;
}

void ComputeQueryGradients(const LambdarankLoss& loss, const double* label_gains, const LossRows& rows) {
  if (rows.count == 0) return;
  const std::vector<int> order = RankByScore(rows.scores, rows.count);
  const size_t padded_size = rows.count + kBatchSize;
  std::vector<double> inputs(4 * padded_size, kMinScore);
  std::vector<float> sums(2 * padded_size);
  double *scores = inputs.data(), *labels = scores + padded_size, *row_gains = labels + padded_size,
         *discounts = row_gains + padded_size;
  for (int rank = 0; rank < rows.count; ++rank) {
    scores[rank] = rows.scores[order[rank]];
    labels[rank] = rows.labels[order[rank]];
    row_gains[rank] = label_gains[static_cast<int>(labels[rank])];
    discounts[rank] = DCGCalculator::GetDiscount(rank);
  }
  const int last = rows.count - 1 - (rows.count > 1 && scores[rows.count - 1] == kMinScore);
  const double sum_lambdas = GetKernels().compute_lambdarank_gradients(
      loss, loss.use_normalization && scores[0] != scores[last],
      {rows.count, scores, labels, row_gains, discounts, sums.data(), sums.data() + padded_size});
  const double scale = loss.use_normalization && sum_lambdas > 0 ? std::log2(1 + sum_lambdas) / sum_lambdas : 1;
  for (int rank = 0; rank < rows.count; ++rank) {
    rows.gradients[order[rank]] = static_cast<float>(sums[rank] * scale);
    rows.hessians[order[rank]] = static_cast<float>(sums[padded_size + rank] * scale);
  }
}

}  // namespace LightGBM::ema_fs
