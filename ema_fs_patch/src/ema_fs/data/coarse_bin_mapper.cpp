#include <ema_fs/data/coarse_bin_mapper.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace LightGBM::ema_fs {
namespace {

// A bin with at least this fraction of the rows is dominant, and is not merged with any other.
constexpr double kMinDominantBinFraction = 0.1;

// Returns the first bin of each coarse bin except the first, among `num_bins` ordered bins. Coarse bins are narrower at
// both ends, because the gain of a split that isolates a tail is sensitive to its threshold.
std::vector<int> ComputeCoarseBinStarts(int num_bins, int max_coarse_bins, int dominant_bin) {
  std::vector<int> starts;
  for (int start : {dominant_bin, dominant_bin + 1}) {
    if (dominant_bin >= 0 && start > 0 && start < num_bins) starts.push_back(start);
  }
  const int num_parts = std::min(max_coarse_bins, num_bins) - static_cast<int>(starts.size());
  for (int part = 1; part < num_parts; ++part) {
    const double fraction = static_cast<double>(part) / num_parts;
    int start =
        std::clamp(static_cast<int>(std::lround(num_bins * fraction * fraction * (3 - 2 * fraction))), 1, num_bins - 1);
    while (std::find(starts.begin(), starts.end(), start) != starts.end()) start = start % (num_bins - 1) + 1;
    starts.push_back(start);
  }
  std::sort(starts.begin(), starts.end());
  return starts;
}

}  // namespace

CoarseBinMapper::CoarseBinMapper(const BinFeature& feature) {
  const BinMetadata& full_resolution = feature.metadata;
  const bool has_missing = full_resolution.missing_bin >= 0;
  std::vector<int> ordered_bins(full_resolution.num_bin);
  std::iota(ordered_bins.begin(), ordered_bins.end(), 0);
  if (has_missing) ordered_bins.erase(ordered_bins.begin() + full_resolution.missing_bin);
  const bool has_dominant_bin = feature.mapper->sparse_rate() >= kMinDominantBinFraction &&
                                full_resolution.most_freq_bin != full_resolution.missing_bin;
  const int dominant_bin =
      has_dominant_bin
          ? full_resolution.most_freq_bin - (has_missing && full_resolution.missing_bin < full_resolution.most_freq_bin)
          : -1;
  const std::vector<int> starts =
      ComputeCoarseBinStarts(static_cast<int>(ordered_bins.size()), kCoarseBins - has_missing, dominant_bin);

  const int num_bin = static_cast<int>(starts.size()) + 1 + has_missing;
  coarse_bin_by_bin.assign(full_resolution.num_bin, static_cast<uint8_t>(num_bin - 1));
  for (size_t i = 0, coarse_bin = 0; i < ordered_bins.size(); ++i) {
    coarse_bin += coarse_bin < starts.size() && starts[coarse_bin] == static_cast<int>(i);
    coarse_bin_by_bin[ordered_bins[i]] = static_cast<uint8_t>(coarse_bin);
  }
  metadata = {true, num_bin, coarse_bin_by_bin[full_resolution.most_freq_bin], has_missing ? num_bin - 1 : -1, true};

  coarse_bin_by_value.assign(feature.first_value, coarse_bin_by_bin[full_resolution.most_freq_bin]);
  coarse_bin_by_value.insert(coarse_bin_by_value.end(), coarse_bin_by_bin.begin(), coarse_bin_by_bin.end());
  std::fill_n(byte_mapper.thresholds, kCoarseBins, 255);
  for (size_t i = 0; i < starts.size(); ++i) {
    byte_mapper.thresholds[i + 1] = static_cast<uint8_t>(feature.first_value + ordered_bins[starts[i]] - 1);
  }
  byte_mapper.zero_bin = coarse_bin_by_value[0];
  byte_mapper.missing_value = static_cast<uint8_t>(has_missing ? feature.first_value + full_resolution.missing_bin : 0);
  byte_mapper.missing_bin = has_missing ? coarse_bin_by_bin[full_resolution.missing_bin] : coarse_bin_by_value[0];
}

}  // namespace LightGBM::ema_fs
