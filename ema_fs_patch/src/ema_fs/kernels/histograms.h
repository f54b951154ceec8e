// Kernels that convert histograms from the accumulation layout to the split search layout, subtract them, and rank
// keys.
#ifndef EMA_FS_KERNELS_HISTOGRAMS_H_
#define EMA_FS_KERNELS_HISTOGRAMS_H_

#include <ema_fs/kernels/kernels.h>
#include <ema_fs/kernels/simd_ops.h>

namespace LightGBM::ema_fs {
namespace {

// Reduces a row of floats to one entry by repeatedly adding its halves, so that the order of additions does not depend
// on the vector width.
template <int kNumFloats>
inline FloatHistogramEntry ReducePairwise(Vector<float, kNumFloats> row) {
  if constexpr (kNumFloats == 2) {
    return row;
  } else {
    Vector<float, kNumFloats / 2> halves[2];
    Store(row, halves);
    return ReducePairwise<kNumFloats / 2>(halves[0] + halves[1]);
  }
}

void AddMarginalHistograms(const FloatHistogramEntry* joint_histograms, int count, HistogramEntry* histograms) {
  using Floats = Lanes<float>;
  constexpr int kVectorsPerRow = kCoarseBins * sizeof(FloatHistogramEntry) / kVectorBytes;
  for (int pair = 0; pair < count; ++pair, histograms += 2 * kCoarseBins) {
    Floats first_marginal[kVectorsPerRow] = {};
    alignas(64) FloatHistogramEntry marginals[2 * kCoarseBins];
#pragma GCC unroll 4
    for (int second_bin = 0; second_bin < kCoarseBins; ++second_bin, joint_histograms += kCoarseBins) {
      Floats row[kVectorsPerRow];
      for (int i = 0; i < kVectorsPerRow; ++i) {
        first_marginal[i] += row[i] = Load<Floats>(joint_histograms + i * kVectorBytes / 8);
      }
      for (int half = kVectorsPerRow / 2; half > 0; half /= 2) {
        for (int i = 0; i < half; ++i) row[i] += row[i + half];
      }
      marginals[kCoarseBins + second_bin] = ReducePairwise<kVectorBytes / 4>(row[0]);
    }
    for (int i = 0; i < kVectorsPerRow; ++i) Store(first_marginal[i], marginals + i * kVectorBytes / 8);
    for (int i = 0; i < 2 * kCoarseBins; i += kDoubleLanes / 2) {
      const Doubles widened = ToDoubles(Load<Vector<float, kDoubleLanes>>(marginals + i));
      Store(Load<Doubles>(histograms + i) + widened, histograms + i);
    }
  }
}

void TransposeHistograms(const BatchMetadata& metadata, const HistogramEntry* const* histograms, double gradient,
                         double hessian, BatchEntry* out) {
  constexpr int kBinsPerVector = kDoubleLanes / 2;
  const int num_bin = metadata.num_bin;
  for (int first_lane = 0; first_lane < kBatchSize; first_lane += kDoubleLanes) {
    const Doubles num_bins = Load<Doubles>(metadata.lane_num_bins + first_lane),
                  most_freq_bins = Load<Doubles>(metadata.most_freq_bin + first_lane);
    const HistogramEntry* sources[kDoubleLanes];
    for (int lane = 0; lane < kDoubleLanes; ++lane) sources[lane] = histograms[first_lane + lane];
    Doubles remaining_gradient = BroadcastScalar<Doubles>(gradient),
            remaining_hessian = BroadcastScalar<Doubles>(hessian), bin = {};
    for (int first_bin = 0; first_bin < num_bin; first_bin += kBinsPerVector) {
      Doubles rows[kDoubleLanes];
#pragma GCC unroll 8
      for (int lane = 0; lane < kDoubleLanes; ++lane) rows[lane] = Load<Doubles>(sources[lane] + first_bin);
      TransposeSquare(rows);
#pragma GCC unroll 4
      for (int i = 0; i < kBinsPerVector; ++i, bin += 1) {
        if (first_bin + i == num_bin) break;
        const Doubles end = bin == most_freq_bins ? Doubles{} : num_bins;
        const Doubles bin_gradient = bin < end ? rows[2 * i] : Doubles{};
        const Doubles bin_hessian = bin < end ? rows[2 * i + 1] : Doubles{};
        remaining_gradient -= bin_gradient;
        remaining_hessian -= bin_hessian;
        Store(bin_gradient, out[first_bin + i].gradient + first_lane);
        Store(bin_hessian, out[first_bin + i].hessian + first_lane);
      }
    }
    Store(Doubles{}, out[num_bin].gradient + first_lane);
    Store(Doubles{}, out[num_bin].hessian + first_lane);
    for (int lane = 0; lane < kDoubleLanes && metadata.has_nonzero_most_freq_bin; ++lane) {
      if (most_freq_bins[lane] == 0) continue;
      BatchEntry& entry = out[static_cast<int>(most_freq_bins[lane])];
      entry.gradient[first_lane + lane] = remaining_gradient[lane];
      entry.hessian[first_lane + lane] = remaining_hessian[lane];
    }
  }
  for (int lane = 0; lane < kBatchSize && metadata.has_missing_bin; ++lane) {
    if (metadata.missing_bin[lane] < 0) continue;
    BatchEntry& entry = out[static_cast<int>(metadata.missing_bin[lane])];
    out[num_bin].gradient[lane] = entry.gradient[lane];
    out[num_bin].hessian[lane] = entry.hessian[lane];
    entry.gradient[lane] = entry.hessian[lane] = 0;
  }
}

void SubtractHistograms(double* __restrict minuend, const double* __restrict subtrahend, size_t count) {
  for (size_t i = 0; i < count; ++i) minuend[i] -= subtrahend[i];
}

void ComputeRanks(double* keys, int count, int64_t* ranks) {
  for (int i = 0; i < kBatchSize; ++i) keys[count + i] = 0;
  for (int first = 0; first < count; first += kDoubleLanes) {
    const Doubles lane_keys = Load<Doubles>(keys + first);
    Lanes<int64_t> num_smaller = {};
#pragma GCC unroll 4
    for (int other_index = 0; other_index < count; ++other_index) num_smaller -= keys[other_index] < lane_keys;
    Store(num_smaller, ranks + first);
  }
}

}  // namespace
}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_KERNELS_HISTOGRAMS_H_
