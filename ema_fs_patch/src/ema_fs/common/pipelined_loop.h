#ifndef EMA_FS_COMMON_PIPELINED_LOOP_H_
#define EMA_FS_COMMON_PIPELINED_LOOP_H_

#include <cstddef>
#include <cstdint>

// If speculative store bypass is disabled, as under some hypervisors, no load starts until the addresses of all earlier
// stores are known. A loop that stores to an address that it has just loaded is then bound by load latency, unless it
// issues several loads before their stores.
namespace LightGBM::ema_fs {

constexpr int kPipelineBatchSize = 8;

// Prevents the compiler from deferring the computation of `value`.
inline uint64_t PreventReordering(uint64_t value) {
  asm volatile("" : "+r"(value));
  return value;
}

// For each i in [0, count), passes value = load(i) by reference to each stage(i, value) in order. Each stage runs for
// kPipelineBatchSize indices before the next stage starts.
template <typename Load, typename... Stages>
inline void RunPipelinedLoop(size_t count, Load load, Stages... stages) {
  size_t begin = 0;
  for (; begin + kPipelineBatchSize <= count; begin += kPipelineBatchSize) {
    uint64_t values[kPipelineBatchSize];
#pragma GCC unroll 8
    for (int i = 0; i < kPipelineBatchSize; ++i) values[i] = PreventReordering(load(begin + i));
    const auto run_stage = [&](auto& stage) {
#pragma GCC unroll 8
      for (int i = 0; i < kPipelineBatchSize; ++i) stage(begin + i, values[i]);
    };
    (run_stage(stages), ...);
  }
  for (; begin < count; ++begin) {
    uint64_t value = load(begin);
    (stages(begin, value), ...);
  }
}

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_COMMON_PIPELINED_LOOP_H_
