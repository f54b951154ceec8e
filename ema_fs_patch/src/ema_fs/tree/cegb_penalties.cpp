#include <ema_fs/tree/cegb_penalties.h>

#include <algorithm>

namespace LightGBM::ema_fs {

void CegbPenalties::Configure() {
  const auto &coupled = config_.cegb_penalty_feature_coupled, &lazy = config_.cegb_penalty_feature_lazy;
  const size_t num_real_features = data_.dataset().num_total_features();
  if (!coupled.empty() && coupled.size() != num_real_features) {
    Log::Fatal("cegb_penalty_feature_coupled should be the same size as feature number.");
  }
  if (!lazy.empty() && lazy.size() != num_real_features) {
    Log::Fatal("cegb_penalty_feature_lazy should be the same size as feature number.");
  }
  is_enabled_ = config_.cegb_penalty_split > 0 || !coupled.empty() || !lazy.empty();
  if (is_enabled_) is_feature_used_.resize(data_.num_features());
}

void CegbPenalties::ClearCachedSplits(int leaf) {
  if (!has_coupled_penalty()) return;
  unpenalized_splits_.resize(std::max<size_t>(unpenalized_splits_.size(), leaf + 1));
  unpenalized_splits_[leaf].assign(data_.num_features(), {});
}

double CegbPenalties::GetCoupledPenalty(InnerFeatureIndex feature) const {
  return config_.cegb_tradeoff * config_.cegb_penalty_feature_coupled[data_.feature(feature).real_index];
}

double CegbPenalties::ComputePenalty(const Leaf& leaf, InnerFeatureIndex feature, const SplitInfo& split) {
  const double split_penalty = config_.cegb_tradeoff * config_.cegb_penalty_split * leaf.stats.count;
  if (!has_coupled_penalty()) return split_penalty;
  unpenalized_splits_[leaf.index][feature] = split;
  return is_feature_used_[feature] ? split_penalty : split_penalty + GetCoupledPenalty(feature);
}

bool CegbPenalties::MarkFeatureUsed(InnerFeatureIndex feature) {
  if (!has_coupled_penalty() || is_feature_used_[feature]) return false;
  is_feature_used_[feature] = true;
  return true;
}

void CegbPenalties::RemoveCoupledPenalty(InnerFeatureIndex feature, Leaf* leaf) const {
  if (!(leaf->result.split.gain > kMinScore)) return;
  SplitInfo split = unpenalized_splits_[leaf->index][feature];
  split.gain += GetCoupledPenalty(feature);
  if (split > leaf->result.split) leaf->result.split = split;
}

}  // namespace LightGBM::ema_fs
