#ifndef EMA_FS_COMMON_ORDERED_SUM_H_
#define EMA_FS_COMMON_ORDERED_SUM_H_

#include <ema_fs/common/execution_context.h>

#include <algorithm>
#include <tuple>
#include <vector>

namespace LightGBM::ema_fs {

// The first index of a block of OpenMP's static schedule.
inline int GetStaticBlockStart(int count, int block, int num_blocks) {
  return block * (count / num_blocks) + std::min(block, count % num_blocks);
}

// A deterministic parallel sum. accumulate(i, sums&...) runs for each i in [0, count) on the blocks of OpenMP's static
// schedule, and the blocks are added to `totals` in order. An OpenMP reduction would add them as the threads finish.
template <typename Accumulate, typename... Sum>
void ComputeOrderedSum(const ExecutionContext& execution, int count, Accumulate accumulate, Sum*... totals) {
  const int num_blocks = execution.num_threads();
  std::vector<std::tuple<Sum...>> block_sums(num_blocks);
  execution.ParallelFor(num_blocks, execution.GetNumThreadsForCost(count), [&](int block, int) {
    std::tuple<Sum...> block_sum;
    const int end = GetStaticBlockStart(count, block + 1, num_blocks);
    for (int i = GetStaticBlockStart(count, block, num_blocks); i < end; ++i) {
      std::apply([&](Sum&... sums) { accumulate(i, sums...); }, block_sum);
    }
    block_sums[block] = block_sum;
  });
  for (const auto& block_sum : block_sums) std::apply([&](const Sum&... sums) { ((*totals += sums), ...); }, block_sum);
}

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_COMMON_ORDERED_SUM_H_
