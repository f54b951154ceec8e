// The threshold scan for several numerical features in lockstep, one per SIMD lane. Each lane performs LightGBM's
// arithmetic in LightGBM's order, so its split is bit-identical to LightGBM's.
#ifndef EMA_FS_KERNELS_THRESHOLD_SCAN_H_
#define EMA_FS_KERNELS_THRESHOLD_SCAN_H_

#include <ema_fs/common/gain.h>
#include <ema_fs/kernels/kernels.h>
#include <ema_fs/kernels/simd_ops.h>

namespace LightGBM::ema_fs {
namespace {

// Scans the lanes of a batch that fit in one vector: right to left and, if there is a missing-value bin, left to right.
// An empty bin repeats a threshold, which never exceeds the gain of its first occurrence. An empty child is invalid.
template <GainOptions kOptions, bool kQuantized>
class ThresholdScanner {
 public:
  ThresholdScanner(const LeafSums& leaf, const BatchMetadata& metadata, const BatchLimits& limits,
                   const BatchEntry* entries, int first_lane)
      : leaf_(leaf),
        metadata_(metadata),
        limits_(limits),
        gradients_(entries->gradient + first_lane),
        hessians_(gradients_ + (metadata.is_single_lane ? 1 : kBatchSize)),
        stride_(metadata.is_single_lane ? 2 : 2 * kBatchSize),
        first_lane_(first_lane),
        hessian_(GetHessianWithEpsilon(leaf)),
        count_per_hessian_(leaf.count / hessian_),
        min_gain_shift_(GainCalculator<double, kOptions>{leaf.params, leaf.output}.ComputeLeafGain(GetLeafStats(leaf)) +
                        leaf.params.min_gain) {}

  void FindBestSplits(const char* prefetch_address, BatchSplits* out) const {
    const Doubles no_gain = BroadcastScalar<Doubles>(-kInfinity), one = BroadcastScalar<Doubles>(1.0);
    const RunningSums empty_sums = {Doubles{}, BroadcastScalar<Doubles>(GetHessianEpsilon(leaf_.params)), Counts{}};
    BestSplit best = ScanInDirection<true>(empty_sums, prefetch_address);
    best.left = GetComplement(best.left);
    Doubles gain = best.gain > min_gain_shift_ ? best.gain - min_gain_shift_ : no_gain, missing_left = one;
    Doubles splittable = best.gain > min_gain_shift_ ? one : best.nan_indicator;
    if (metadata_.has_missing_bin) {
      const BestSplit left_to_right = ScanInDirection<false>(GetInitialLeftSums(empty_sums), prefetch_address);
      splittable = left_to_right.gain > min_gain_shift_ ? one : splittable + left_to_right.nan_indicator;
      const auto is_better =
          ((left_to_right.gain > min_gain_shift_ ? left_to_right.gain : no_gain) > gain + min_gain_shift_) &
          ~GetRedundantScanMask();
      gain = is_better ? left_to_right.gain - min_gain_shift_ : gain;
      missing_left = is_better ? Doubles{} : one;
      best.threshold = is_better ? left_to_right.threshold : best.threshold;
      best.left = SelectStats(is_better, left_to_right.left, best.left);
    }
    Store(gain, out->gain + first_lane_);
    Store(best.threshold, out->threshold + first_lane_);
    Store(missing_left, out->missing_left + first_lane_);
    Store(best.left.gradient, out->gradient + first_lane_);
    Store(best.left.hessian, out->hessian + first_lane_);
    Store(best.left.count, out->count + first_lane_);
    Store(splittable, out->splittable + first_lane_);
  }

 private:
  static constexpr bool kHasAllOptions = kOptions == GainOptions::kAll;
  using Ints = Vector<int32_t, kDoubleLanes>;
  using Counts = Vector<uint32_t, kDoubleLanes>;

  // Sums over the bins scanned so far.
  struct RunningSums {
    Doubles gradient, hessian;
    Counts count;
  };

  struct BestSplit {
    Doubles gain, threshold;
    ChildStats<Doubles> left;  // ScanInDirection returns the child at which it started
    Doubles nan_indicator;     // nonzero if a gain was NaN, as for a child with zero weight
  };

  Doubles LoadLanes(const double* lanes) const { return Load<Doubles>(lanes + first_lane_); }

  // In a single-lane batch the other lanes load the following entries, but have no bins and so yield no split.
  Doubles LoadGradients(int bin) const { return Load<Doubles>(gradients_ + bin * stride_); }
  Doubles LoadHessians(int bin) const { return Load<Doubles>(hessians_ + bin * stride_); }

  template <typename Mask>
  static ChildStats<Doubles> SelectStats(Mask mask, const ChildStats<Doubles>& a, const ChildStats<Doubles>& b) {
    return {mask ? a.gradient : b.gradient, mask ? a.hessian : b.hessian, mask ? a.count : b.count};
  }

  ChildStats<Doubles> GetComplement(const ChildStats<Doubles>& stats) const {
    return {leaf_.gradient - stats.gradient, hessian_ - stats.hessian, static_cast<double>(leaf_.count) - stats.count};
  }

  // LightGBM's histograms store no row counts, so it estimates them from the hessians.
  Counts EstimateCounts(Doubles hessian) const {
    return reinterpret_cast<Counts>(__builtin_convertvector(hessian * count_per_hessian_ + 0.5, Ints));
  }

  static Doubles CountsToDoubles(Counts counts) { return ToDoubles(reinterpret_cast<Ints>(counts)); }

  // Returns the lanes where zero is the missing value but the leaf has no zeros, so the left-to-right scan repeats the
  // right-to-left one. Where LightGBM's scan omits bin 0, it must not be selected because of rounding error alone.
  Lanes<int64_t> GetRedundantScanMask() const {
    return (LoadLanes(metadata_.most_freq_bin) == 0) & (LoadLanes(metadata_.missing_bin) > 0) &
           (LoadLanes(metadata_.missing_bin) < LoadLanes(metadata_.lane_num_bins) - 1) &
           (LoadHessians(metadata_.num_bin) == 0) & (LoadGradients(metadata_.num_bin) == 0);
  }

  // Returns the initial sums of the left-to-right scan: those of bin 0, if the histogram omits that bin and it is not
  // the missing-value bin.
  RunningSums GetInitialLeftSums(RunningSums empty_sums) const {
    const auto is_omitted =
        (LoadLanes(metadata_.most_freq_bin) == 0 ? LoadLanes(metadata_.missing_bin) : Doubles{}) > 0;
    if (!IsAnyLaneSet(is_omitted)) return empty_sums;
    RunningSums remaining = {BroadcastScalar<Doubles>(leaf_.gradient),
                             BroadcastScalar<Doubles>(hessian_ - GetHessianEpsilon(leaf_.params)),
                             Counts{} + static_cast<uint32_t>(leaf_.count)};
    for (int bin = 1; bin <= metadata_.num_bin; ++bin) {
      remaining.gradient -= LoadGradients(bin);
      remaining.hessian -= LoadHessians(bin);
      remaining.count -= EstimateCounts(LoadHessians(bin));
    }
    return {is_omitted ? remaining.gradient : empty_sums.gradient, is_omitted ? remaining.hessian : empty_sums.hessian,
            remaining.count & __builtin_convertvector(is_omitted, Counts)};
  }

  template <bool kFromRight>
  BestSplit ScanInDirection(RunningSums sums, const char* prefetch_address) const {
    const GainCalculator<Doubles, kOptions> calculator = {leaf_.params, leaf_.output};
    const SplitParams& params = calculator.params;
    const Doubles min_data = BroadcastScalar<Doubles>(1.0 * params.min_data),
                  infinity = BroadcastScalar<Doubles>(kInfinity);
    const Doubles min_output = BroadcastScalar<Doubles>(leaf_.min_output),
                  max_output = BroadcastScalar<Doubles>(leaf_.max_output);
    ChildOutputBounds<Doubles> bounds = {min_output, max_output, min_output, max_output};
    const Doubles missing_bin = LoadLanes(metadata_.missing_bin),
                  last_threshold = missing_bin < 0 ? missing_bin : LoadLanes(metadata_.lane_num_bins) - 2;
    Doubles fixed_threshold = kHasAllOptions && limits_.thresholds ? LoadLanes(limits_.thresholds) : Doubles{};
    fixed_threshold = (kFromRight ? fixed_threshold + 1 : fixed_threshold) == missing_bin ? infinity : fixed_threshold;

    const int num_bin = metadata_.num_bin;
    const ptrdiff_t prefetch_stride = metadata_.is_single_lane ? sizeof(HistogramEntry) : 2 * kVectorBytes;
    const auto accumulate_bin = [&](int step) {
      if (kFromRight) {
        const char* address = prefetch_address + (first_lane_ / kDoubleLanes * num_bin + step - 1) * prefetch_stride;
        __builtin_prefetch(address, 0, 2);
        if (kVectorBytes == 64) __builtin_prefetch(address + 64, 0, 2);
      }
      const int bin = kFromRight ? num_bin - step : step - 1;
      const Doubles hessian = sums.hessian + LoadHessians(bin);
      return RunningSums{sums.gradient + LoadGradients(bin), hessian,
                         kQuantized ? EstimateCounts(hessian) : sums.count + EstimateCounts(LoadHessians(bin))};
    };
    int step = 1;
    for (; step < num_bin; ++step) {
      const RunningSums next = accumulate_bin(step);
      if (CompareLessEqual(min_data, CountsToDoubles(next.count))) break;
      sums = next;
    }

    BestSplit best = {-infinity, {}, {}, {}};
    Doubles threshold = BroadcastScalar<Doubles>(kFromRight ? num_bin - 1.0 - step : step - 1.0);
    // The near child contains the scanned bins, and the far child the others. LightGBM ends the scan at the first
    // threshold whose far child is too small, which matters if hessians can be negative. `min_near_count` is infinite
    // from then on.
    Doubles min_near_count = LoadLanes(metadata_.lane_num_bins) > 0 ? min_data : infinity;
    const double max_near_count = 1.0 * leaf_.count - params.min_data;
    for (; step < num_bin && CompareLessEqual(min_near_count, min_data); ++step, threshold += kFromRight ? -1 : 1) {
      sums = accumulate_bin(step);
      const ChildStats<Doubles> accumulated = {sums.gradient, sums.hessian, CountsToDoubles(sums.count)};
      ChildStats<Doubles> near_child = kQuantized ? DequantizeStats(params, accumulated) : accumulated;
      ChildStats<Doubles> far_child =
          kQuantized ? DequantizeStats(params, GetComplement(accumulated)) : GetComplement(accumulated);

      const auto is_near_invalid = (near_child.count < min_near_count) | (near_child.hessian < params.min_hessian);
      const auto is_far_invalid = (near_child.count > max_near_count) | (far_child.hessian < params.min_hessian);
      min_near_count = SelectLanes(is_far_invalid & ~is_near_invalid, infinity, min_near_count);
      auto is_invalid = is_near_invalid | is_far_invalid;
      if (kHasAllOptions && limits_.thresholds) {
        if (!IsAnyLaneSet(threshold == fixed_threshold)) continue;
        is_invalid |= threshold != fixed_threshold;
        min_near_count = threshold == fixed_threshold ? infinity : min_near_count;
      }
      if (kQuantized) {
        near_child.hessian += kHessianEpsilon;
        far_child.hessian += kHessianEpsilon;
      }
      if (kHasAllOptions && limits_.bounds) {
        const double* threshold_bounds = limits_.bounds + (kFromRight ? num_bin - 1 - step : step - 1) * 4 * kBatchSize;
        bounds = {LoadLanes(threshold_bounds), LoadLanes(threshold_bounds + kBatchSize),
                  LoadLanes(threshold_bounds + 2 * kBatchSize), LoadLanes(threshold_bounds + 3 * kBatchSize)};
      }
      Doubles gain =
          calculator.ComputeSplitGain(kFromRight ? far_child : near_child, kFromRight ? near_child : far_child, bounds,
                                      LoadLanes(metadata_.monotone_type));
      if (kHasAllOptions && limits_.bounds) {
        const Doubles invalid_gain = gain > min_gain_shift_ ? BroadcastScalar<Doubles>(__builtin_nan("")) : gain;
        gain = bounds.left_min > bounds.left_max     ? invalid_gain
               : bounds.right_min > bounds.right_max ? invalid_gain
                                                     : gain;
      }
      if (!kFromRight) is_invalid |= threshold > last_threshold;
      gain = SelectLanes(is_invalid, -infinity, gain);

      const auto is_better = gain > best.gain;
      best.threshold = is_better ? threshold : best.threshold;
      best.left = SelectStats(is_better, accumulated, best.left);
      best.gain = gain > best.gain ? gain : best.gain;
      best.nan_indicator += gain;
    }
    best.nan_indicator = best.nan_indicator == best.nan_indicator ? Doubles{} : infinity;
    return best;
  }

  const LeafSums leaf_;
  const BatchMetadata& metadata_;
  BatchLimits limits_;
  const double *gradients_, *hessians_;
  ptrdiff_t stride_;  // in doubles, from one bin to the next
  int first_lane_;
  double hessian_, count_per_hessian_;
  double min_gain_shift_;  // the gain that a split must exceed to be valid
};

template <GainOptions kOptions, bool kQuantized>
void ScanWithOptions(const LeafSums& leaf, const BatchMetadata& metadata, const BatchLimits& limits,
                     const BatchEntry* entries, const void* prefetch_address, BatchSplits* out) {
  for (int first_lane = 0; first_lane < kBatchSize && metadata.lane_num_bins[first_lane] > 0;
       first_lane += kDoubleLanes) {
    ThresholdScanner<kOptions, kQuantized>(leaf, metadata, limits, entries, first_lane)
        .FindBestSplits(static_cast<const char*>(prefetch_address), out);
  }
}

void ScanThresholds(const LeafSums& leaf, const BatchMetadata& metadata, const BatchLimits& limits,
                    const BatchEntry* entries, const void* prefetch_address, BatchSplits* out) {
  const SplitParams& params = leaf.params;
  const bool has_basic_options =
      params.max_delta_step == 0 && params.path_smooth == 0 && !params.monotone && !limits.thresholds;
  auto scan_function =
      params.l1 == 0 ? ScanWithOptions<GainOptions::kL2, false> : ScanWithOptions<GainOptions::kL1, false>;
  if (!has_basic_options) scan_function = ScanWithOptions<GainOptions::kAll, false>;
  if (params.quantized) {
    scan_function =
        has_basic_options ? ScanWithOptions<GainOptions::kL1, true> : ScanWithOptions<GainOptions::kAll, true>;
  }
  scan_function(leaf, metadata, limits, entries, prefetch_address, out);
}

}  // namespace
}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_KERNELS_THRESHOLD_SCAN_H_
