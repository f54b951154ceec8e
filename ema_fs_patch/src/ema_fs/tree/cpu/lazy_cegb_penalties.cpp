#include <ema_fs/tree/cpu/lazy_cegb_penalties.h>

namespace LightGBM::ema_fs {

double LazyCegbPenalties::ComputePenalty(int leaf, InnerFeatureIndex feature) const {
  if (config_.cegb_penalty_feature_lazy.empty()) return 0;
  const bool has_used_rows = !is_row_used_.empty() && !is_row_used_[feature].empty();
  const double row_penalty = config_.cegb_penalty_feature_lazy[data_.feature(feature).real_index];
  // A sum over the rows rounds as LightGBM's does, and a product would not.
  double penalty = 0;
  rows_.ForEachRow(leaf, [&](const Row& row) {
    if (!has_used_rows || !is_row_used_[feature][row.index]) penalty += row_penalty;
  });
  return config_.cegb_tradeoff * penalty;
}

void LazyCegbPenalties::MarkRowsUsed(int leaf, InnerFeatureIndex feature) {
  if (config_.cegb_penalty_feature_lazy.empty()) return;
  is_row_used_.resize(data_.num_features());
  std::vector<bool>& is_used = is_row_used_[feature];
  is_used.resize(data_.num_rows());
  rows_.ForEachRow(leaf, [&](const Row& row) { is_used[row.index] = true; });
}

}  // namespace LightGBM::ema_fs
