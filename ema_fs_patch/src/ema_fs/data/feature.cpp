#include <ema_fs/data/feature.h>

#include <algorithm>
#include <limits>

namespace LightGBM::ema_fs {
namespace {

BinMetadata GetBinMetadata(const BinMapper& mapper) {
  const bool is_numerical = mapper.bin_type() == BinType::NumericalBin;
  const bool is_nan = mapper.missing_type() == MissingType::NaN;
  const bool has_missing = is_numerical && mapper.num_bin() > 2 && mapper.missing_type() != MissingType::None;
  const int missing_bin = is_nan ? mapper.num_bin() - 1 : static_cast<int>(mapper.GetDefaultBin());
  return {is_numerical, mapper.num_bin(), static_cast<int>(mapper.GetMostFreqBin()), has_missing ? missing_bin : -1,
          is_nan};
}

// Converts ascending bin ranges to ranges of stored values. The values of other features in the bundle represent this
// feature's most frequent bin.
std::vector<ValueRange> ConvertToStoredRanges(const BinFeature& feature, const std::vector<ValueRange>& bin_ranges) {
  const uint32_t most_freq_bin = feature.metadata.most_freq_bin, first_value = feature.first_value;
  const bool has_most_freq_bin = std::any_of(bin_ranges.begin(), bin_ranges.end(), [&](ValueRange range) {
    return range.first <= most_freq_bin && most_freq_bin <= range.last;
  });
  std::vector<ValueRange> ranges;
  const auto append_range = [&](uint32_t range_first, uint32_t range_last) {
    if (range_first > range_last) return;
    if (ranges.empty() || ranges.back().last + 1 < range_first) ranges.push_back({range_first, range_last});
    ranges.back().last = range_last;
  };
  if (has_most_freq_bin) append_range(0, first_value - (most_freq_bin > 0));
  for (const ValueRange& range : bin_ranges) append_range(first_value + range.first, first_value + range.last);
  if (has_most_freq_bin) append_range(first_value + feature.metadata.num_bin, std::numeric_limits<uint32_t>::max());
  return ranges;
}

}  // namespace

BinFeature::BinFeature(const Dataset& data, InnerFeatureIndex inner_index)
    : mapper(data.FeatureBinMapper(inner_index)),
      real_index(data.RealFeatureIndex(inner_index)),
      metadata(GetBinMetadata(*mapper)),
      first_value(data.feature_min_bin(inner_index) - (metadata.most_freq_bin == 0)) {}

std::vector<ValueRange> BinFeature::GetLeftRangesOfThreshold(uint32_t threshold, bool default_left) const {
  const uint32_t missing_bin = metadata.missing_is_nan ? metadata.num_bin - 1 : mapper->GetDefaultBin();
  if (mapper->missing_type() == MissingType::None || default_left == (missing_bin <= threshold)) {
    return ConvertToStoredRanges(*this, {{0, threshold}});
  }
  if (default_left) return ConvertToStoredRanges(*this, {{0, threshold}, {missing_bin, missing_bin}});
  if (missing_bin == 0) return ConvertToStoredRanges(*this, {{1, threshold}});
  return ConvertToStoredRanges(*this, {{0, missing_bin - 1}, {missing_bin + 1, threshold}});
}

std::vector<ValueRange> BinFeature::GetLeftRangesOfCategories(std::vector<uint32_t> bins) const {
  std::sort(bins.begin(), bins.end());
  std::vector<ValueRange> ranges;
  for (uint32_t bin : bins) ranges.push_back({bin, bin});
  return ConvertToStoredRanges(*this, ranges);
}

BinColumn GetBinColumn(const Dataset& data, InnerFeatureIndex inner_index) {
  const int group = data.Feature2Group(inner_index);
  return GetColumnView(data.FeatureBin(inner_index), data.IsMultiGroup(group) ? data.feature_max_bin(inner_index) + 1
                                                                              : data.FeatureGroupNumBin(group));
}

}  // namespace LightGBM::ema_fs
