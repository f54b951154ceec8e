#include <ema_fs/common/buffer.h>
#include <ema_fs/common/pipelined_loop.h>
#include <ema_fs/common/radix_sort.h>
#include <ema_fs/data/binning/sample_values.h>
#include <ema_fs/kernels/kernels.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

namespace LightGBM::ema_fs {
namespace {

// Below this many values a comparison sort is faster.
constexpr int kMinRadixSortSize = 48;

template <typename Float, typename Key>
void RadixSortValues(double* values, int count) {
  Buffer<Key> scratch(size_t{2} * count);
  Key* keys = scratch.data();
  for (int i = 0; i < count; ++i) keys[i] = ToSortKey<Key>(static_cast<Float>(values[i]));
  keys = RadixSort(keys, keys + count, count);
  if constexpr (sizeof(Key) > 4) {
    // Distinct doubles rarely share their top 32 bits, so few ranges remain unsorted.
    for (int i = 1; i < count; ++i) {
      if (keys[i - 1] <= keys[i]) continue;
      int begin = i - 1, end = i + 1;
      while (begin > 0 && keys[begin - 1] >> 32 == keys[i] >> 32) --begin;
      while (end < count && keys[end] >> 32 == keys[i] >> 32) ++end;
      std::sort(keys + begin, keys + end);
      i = end;
    }
  }
  for (int i = 0; i < count; ++i) values[i] = FromSortKey<Float>(keys[i]);
}

// Appends the last value and the length of each run of equal values. Branchless, because ties are unpredictable.
void AppendRuns(const double* values, int count, std::vector<double>* distinct_values, std::vector<int>* counts) {
  if (count == 0) return;
  Buffer<int> run_ends(count + 1);
  int num_runs = run_ends[0] = 0;
  const auto get_key = [=](size_t i) { return ToSortKey<uint64_t>(values[i]); };
  RunPipelinedLoop(
      count - 1, [=](size_t i) { return get_key(i + 1) > get_key(i) + 1; },
      [&, run_ends = run_ends.data()](size_t i, int is_run_end) {
        run_ends[num_runs + 1] = static_cast<int>(i + 1);
        num_runs += is_run_end;
      });
  run_ends[++num_runs] = count;
  const size_t old_size = counts->size();
  distinct_values->resize(old_size + num_runs);
  counts->resize(old_size + num_runs);
  std::transform(&run_ends[1], &run_ends[1] + num_runs, distinct_values->begin() + old_size,
                 [=](int end) { return values[end - 1]; });
  std::transform(&run_ends[1], &run_ends[1] + num_runs, &run_ends[0], counts->begin() + old_size, std::minus<>());
}

}  // namespace

int DropNaNs(double* values, int count) {
  constexpr int kChunkSize = 1024;
  double non_nan_values[kChunkSize];
  int32_t positions[kChunkSize];
  const Kernels& kernels = GetKernels();
  int num_kept = 0;
  for (int begin = 0; begin < count; begin += kChunkSize) {
    const int size = std::min(kChunkSize, count - begin);
    const int num_copied = kernels.compact_nonzero_values(values + begin, size, -1, true, non_nan_values, positions);
    if (num_kept + num_copied < begin + size) std::copy_n(non_nan_values, num_copied, values + num_kept);
    num_kept += num_copied;
  }
  return num_kept;
}

void SortValues(double* values, int count) {
  if (count < kMinRadixSortSize) return std::sort(values, values + count);
  const bool fits_float32 = std::all_of(values, values + count, [](double x) { return static_cast<float>(x) == x; });
  fits_float32 ? RadixSortValues<float, uint32_t>(values, count) : RadixSortValues<double, uint64_t>(values, count);
}

void AppendDistinctValues(const double* values, int count, int num_zeros, std::vector<double>* distinct_values,
                          std::vector<int>* counts) {
  distinct_values->reserve(count + 2);
  counts->reserve(count + 2);
  const auto num_negative = static_cast<int>(std::lower_bound(values, values + count, 0.0) - values);
  AppendRuns(values, num_negative, distinct_values, counts);
  if (num_negative > 0 && num_negative < count && values[num_negative] > 0) {
    distinct_values->push_back(0);
    counts->push_back(num_zeros);
  }
  AppendRuns(values + num_negative, count - num_negative, distinct_values, counts);
}

int SkipValuesWithinBin(const int* counts, const uint8_t* is_big_count_value, int end, double bin_size,
                        int* next_index) {
  constexpr int kBlockSize = 16;
  int num_rows = 0;
  for (int index = *next_index; index + kBlockSize < end; *next_index = index += kBlockSize) {
    const int num_block_rows = std::accumulate(counts + index, counts + index + kBlockSize, 0);
    if (num_rows + num_block_rows >= bin_size ||
        std::accumulate(is_big_count_value + index, is_big_count_value + index + kBlockSize + 1, uint8_t{0}) != 0)
      break;
    num_rows += num_block_rows;
  }
  return num_rows;
}

}  // namespace LightGBM::ema_fs
