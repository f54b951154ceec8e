#include <ema_fs/tree/gain_recorder.h>

#include <algorithm>
#include <limits>

namespace LightGBM::ema_fs {

void RecordFeatureGains(const Leaf& leaf, bool is_split, TreeBackend* backend, TreeGainStats* gain_stats) {
  if (!gain_stats || !leaf.is_searched) return;
  std::vector<double>& max_gains = gain_stats->max_gains;
  if (!is_split && max_gains.empty()) return;
  const std::vector<double>& gains = backend->GetFeatureGains(leaf.index);
  const auto get_valid_gain = [values = gains.data()](size_t i) {
    return (values[i] > 0) & (values[i] < std::numeric_limits<float>::max()) ? values[i] : 0;
  };
  for (size_t i = 0; i < max_gains.size(); ++i) max_gains[i] = std::max(max_gains[i], get_valid_gain(i));
  if (!is_split) return;
  std::vector<float>& split_gains = gain_stats->gains_by_split.emplace_back(gains.size());
  for (size_t i = 0; i < gains.size(); ++i) split_gains[i] = static_cast<float>(get_valid_gain(i));
}

}  // namespace LightGBM::ema_fs
