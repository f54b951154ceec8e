#include <ema_fs/kernels/stable_argsort.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace LightGBM::ema_fs {

void StableArgsort(const Kernels& kernels, std::vector<double>* keys, int* order) {
  // Up to this many keys, comparing all pairs with SIMD is faster than sorting.
  constexpr int kMaxPairwiseKeys = 512;
  const int count = static_cast<int>(keys->size());
  // With NaN keys, only the same sorting algorithm reproduces LightGBM's order.
  if (count > kMaxPairwiseKeys || std::any_of(keys->begin(), keys->end(), [](double key) { return std::isnan(key); })) {
    std::iota(order, order + count, 0);
    std::stable_sort(order, order + count, [data = keys->data()](int a, int b) { return data[a] < data[b]; });
    return;
  }
  int64_t ranks[kMaxPairwiseKeys + kBatchSize];
  keys->resize(count + kBatchSize);
  kernels.compute_ranks(keys->data(), count, ranks);
  int num_ties[kMaxPairwiseKeys];
  std::fill_n(num_ties, count, 0);
  for (int i = 0; i < count; ++i) order[ranks[i] + num_ties[ranks[i]]++] = i;
}

}  // namespace LightGBM::ema_fs
