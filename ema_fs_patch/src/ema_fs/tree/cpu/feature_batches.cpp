#include <ema_fs/tree/cpu/feature_batches.h>

#include <ema_fs/common/execution_context.h>

#include <algorithm>
#include <tuple>

namespace LightGBM::ema_fs {
namespace {

// Up to this many bins, the unused lanes of a batch cost little.
constexpr int kMaxPaddedBins = 256;

// Whether a batch with this feature would be more than half empty.
bool NeedsSingleLane(const BinnedData& data, const HistogramBlock& block, const BinMetadata& metadata) {
  if (!metadata.is_numerical || metadata.num_bin <= kMaxPaddedBins) return false;
  const auto is_comparable = [&](const HistogramBlock::Slot& slot) {
    const BinMetadata& other = GetBinMetadata(data, slot.selected);
    return other.is_numerical && 2 * other.num_bin >= metadata.num_bin;
  };
  return std::count_if(block.slots.begin(), block.slots.end(), is_comparable) < kBatchSize / 2;
}

}  // namespace

void FeatureBatches::PrepareLayout(const BinnedData& data, const MonotoneConstraints& monotone,
                                   const std::vector<const HistogramBlock*>& blocks) {
  batches_.clear();
  first_batch_by_block_.assign(1, 0);
  lane_by_feature_.resize(data.num_features());
  // Lanes with similar bin metadata finish their scans together.
  const auto get_sort_key = [&](const HistogramBlock::Slot& slot) {
    const BinMetadata& metadata = GetBinMetadata(data, slot.selected);
    return std::tuple(metadata.is_numerical, metadata.missing_bin < 0, -metadata.num_bin, slot.offset);
  };
  for (const HistogramBlock* block : blocks) {
    slots_ = block->slots;
    std::sort(slots_.begin(), slots_.end(),
              [&](const auto& a, const auto& b) { return get_sort_key(a) < get_sort_key(b); });
    int lane = kBatchSize;
    for (const auto& [selected, offset] : slots_) {
      const BinMetadata& metadata = GetBinMetadata(data, selected);
      const bool is_single_lane = NeedsSingleLane(data, *block, metadata);
      if (lane == kBatchSize || is_single_lane) {
        std::fill_n(batches_.emplace_back().metadata.missing_bin, kBatchSize, -1);
        lane = 0;
      }
      FeatureBatch& batch = batches_.back();
      batch.is_numerical = metadata.is_numerical;
      batch.lane_mask |= 1 << lane;
      batch.coarse_mask |= (selected.coarse != nullptr) << lane;
      batch.features[lane] = selected.feature;
      lane_by_feature_[selected.feature] = (size() - 1) * kBatchSize + lane;
      batch.real_indices[lane] = data.feature(selected.feature).real_index;
      batch.block_offsets[lane] = static_cast<uint32_t>(offset);
      batch.metadata.lane_num_bins[lane] = metadata.num_bin;
      batch.metadata.most_freq_bin[lane] = metadata.most_freq_bin;
      batch.metadata.missing_bin[lane] = metadata.missing_bin;
      batch.metadata.monotone_type[lane] = monotone.direction(batch.real_indices[lane]);
      batch.metadata.num_bin = std::max(batch.metadata.num_bin, metadata.num_bin);
      batch.metadata.has_missing_bin |= metadata.missing_bin >= 0;
      batch.metadata.has_nonzero_most_freq_bin |= metadata.most_freq_bin > 0;
      batch.metadata.is_single_lane = is_single_lane;
      lane = metadata.is_numerical && !is_single_lane ? lane + 1 : kBatchSize;
    }
    first_batch_by_block_.push_back(size());
  }
  num_doubles_per_leaf_ = 0;
  for (FeatureBatch& batch : batches_) {
    batch.offset = num_doubles_per_leaf_;
    num_doubles_per_leaf_ += DivideRoundUp<size_t>(batch.num_doubles(), kBatchSize) * kBatchSize;
  }
}

std::pair<int, int> FeatureBatches::FindFeatureLane(InnerFeatureIndex feature) const {
  const int batch_index = lane_by_feature_[feature] / kBatchSize, lane = lane_by_feature_[feature] % kBatchSize;
  const bool is_present = batch_index < size() && batches_[batch_index].lane_mask >> lane & 1 &&
                          batches_[batch_index].features[lane] == feature;
  return {is_present ? batch_index : -1, lane};
}

void FixMostFrequentBin(int most_frequent_bin, int num_bin, const GradientStats& stats, HistogramEntry* bins) {
  bins[most_frequent_bin] = HistogramEntry{};
  if (most_frequent_bin == 0) return;
  HistogramEntry remainder = {stats.gradient, stats.hessian};
  for (int bin = 0; bin < num_bin; ++bin) remainder -= bins[bin];
  bins[most_frequent_bin] = remainder;
}

void FeatureBatches::StoreBatch(const Kernels& kernels, int batch_index, const HistogramEntry* block_histograms,
                                const GradientStats& stats, double* leaf_histograms) const {
  const FeatureBatch& batch = batches_[batch_index];
  const int num_bin = batch.metadata.num_bin, missing_bin = static_cast<int>(batch.metadata.missing_bin[0]);
  if (!batch.is_numerical || batch.metadata.is_single_lane) {
    HistogramEntry* bins = reinterpret_cast<HistogramEntry*>(leaf_histograms + batch.offset);
    std::copy_n(block_histograms + batch.block_offsets[0], num_bin, bins);
    FixMostFrequentBin(static_cast<int>(batch.metadata.most_freq_bin[0]), num_bin, stats, bins);
    std::fill(bins + num_bin, bins + batch.num_doubles() / 2, HistogramEntry{});
    if (batch.is_numerical && missing_bin >= 0) std::swap(bins[missing_bin], bins[num_bin]);
    return;
  }
  const HistogramEntry* histograms[kBatchSize];
  for (int lane = 0; lane < kBatchSize; ++lane) histograms[lane] = block_histograms + batch.block_offsets[lane];
  kernels.transpose_histograms(batch.metadata, histograms, stats.gradient, stats.hessian,
                               reinterpret_cast<BatchEntry*>(leaf_histograms + batch.offset));
}

void FeatureBatches::ExtractHistogram(int batch_index, int lane, const double* leaf_histograms,
                                      HistogramEntry* bins) const {
  const FeatureBatch& batch = batches_[batch_index];
  if (!batch.is_numerical || batch.metadata.is_single_lane) {
    const auto* cached_bins = reinterpret_cast<const HistogramEntry*>(leaf_histograms + batch.offset);
    std::copy_n(cached_bins, batch.metadata.num_bin, bins);
    const int missing_bin = static_cast<int>(batch.metadata.missing_bin[0]);
    if (batch.is_numerical && missing_bin >= 0) bins[missing_bin] = cached_bins[batch.metadata.num_bin];
    return;
  }
  const auto* entries = reinterpret_cast<const BatchEntry*>(leaf_histograms + batch.offset);
  for (int bin = 0; bin < batch.metadata.lane_num_bins[lane]; ++bin) {
    const BatchEntry& entry = entries[bin == batch.metadata.missing_bin[lane] ? batch.metadata.num_bin : bin];
    bins[bin] = HistogramEntry{entry.gradient[lane], entry.hessian[lane]};
  }
}

}  // namespace LightGBM::ema_fs
