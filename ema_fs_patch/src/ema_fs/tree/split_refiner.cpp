#include <ema_fs/tree/split_refiner.h>

#include <ema_fs/collective/collectives.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace LightGBM::ema_fs {
namespace {

// Below this num_rows * num_features, coarse bins save little time, so all features are searched at full resolution.
constexpr double kMinValuesForCoarseBins = 1 << 15;
// A candidate below this fraction of the leaf's best gain is not refined.
constexpr double kMinCandidateGainRatio = 0.6;
// At this multiple of the null gain, coarse bins rank features reliably, and only the best candidate is refined.
constexpr double kSignificantGainRatio = 8;
// A feature whose exact gain exceeds the leaf's best estimate by this factor is reported as underresolved.
constexpr double kPromotionGainRatio = 1.5;
// Coarse histograms accumulate in float32. Below these fractions of the sums that a histogram was subtracted from,
// cancellation error dominates.
constexpr double kMinSquaredGradientRatio = 1e-9;
constexpr double kMinHessianRatio = 1e-4;

}  // namespace

bool SplitRefiner::AllowsCoarseBins() const {
  const Config& config = context_.config;
  const double num_values = 1.0 * context_.data.num_rows() * context_.data.num_features();
  return !config.extra_trees && !context_.cegb.is_enabled() && !context_.monotone.depends_on_threshold() &&
         config.device_type == "cpu" &&
         (context_.communicator.is_distributed() || num_values >= kMinValuesForCoarseBins);
}

void SplitRefiner::FindIneligibleFeatures() {
  const BinnedData& data = context_.data;
  for (UsableFeatureIndex feature(0); feature < data.num_features(); ++feature) {
    is_ineligible_.push_back(!data.CanCoarsen(data.GetInnerIndex(feature)));
  }
  // Bundles differ between ranks.
  if (context_.communicator.is_distributed()) is_ineligible_ = AllreduceMax(is_ineligible_);
}

std::vector<SelectedFeature> SplitRefiner::SelectFeatureResolutions(const UsableFeatureList& features,
                                                                    Screener* screener) {
  const bool may_coarsen = screener && AllowsCoarseBins();
  if (may_coarsen && is_ineligible_.empty()) FindIneligibleFeatures();
  std::vector<SelectedFeature> selection;
  for (UsableFeatureIndex feature : features) {
    const InnerFeatureIndex inner_index = context_.data.GetInnerIndex(feature);
    const bool is_coarse = may_coarsen && !is_ineligible_[feature] && screener->TryCoarsen(feature);
    selection.push_back({inner_index, is_coarse ? &context_.data.GetCoarseBinMapper(inner_index) : nullptr});
  }
  return selection;
}

void SplitRefiner::BeginTree(const TreeInputs& inputs) {
  gain_stats_ = inputs.gain_stats;
  is_coarse_.clear();
  for (const SelectedFeature& selected : inputs.selection) {
    if (!selected.coarse) continue;
    is_coarse_.resize(context_.data.num_features());
    is_coarse_[selected.feature] = true;
  }
}

void SplitRefiner::RefineSplitCandidates(Leaf* leaf) {
  SplitSearchResult& result = leaf->result;
  const double best_gain = result.GetBestCandidate().gain, null_gain = gain_stats_->GetNullGainThreshold();
  std::vector<InnerFeatureIndex> features;
  for (const SplitCandidate& candidate : std::exchange(result.coarse_candidates, {})) {
    if (candidate.gain < kMinCandidateGainRatio * best_gain) break;
    features.push_back(context_.data.GetInnerIndex(candidate.feature));
    if (best_gain > kSignificantGainRatio * null_gain) break;
  }
  // The parent's threshold may have divided a coarse bin, and the remainder of that bin may have a narrow signal.
  const InnerFeatureIndex parent_feature = leaf->parent_split_feature;
  if (parent_feature >= 0 && is_coarse_[parent_feature] &&
      !std::count(features.begin(), features.end(), parent_feature)) {
    features.push_back(parent_feature);
  }
  if (features.empty()) return;
  context_.timer.TimePhase(PhaseTimer::kRefine,
                           [&] { result.MergeResult(backend_.FindBestExactSplit(*leaf, features)); });
  if (result.split.gain > std::max(kPromotionGainRatio * best_gain, null_gain)) {
    gain_stats_->underresolved_features.emplace_back(result.split.feature);
  }
}

// The square of the gradient sum that the leaf's best gain corresponds to.
double SplitRefiner::EstimateSquaredGradient(const Leaf& leaf) const {
  return leaf.result.GetBestCandidate().gain * leaf.stats.hessian * backend_.split_params().hessian_scale;
}

SplitRefiner::SumScales SplitRefiner::ComputeSumScales(const Leaf& leaf) const {
  const double gradient = leaf.stats.gradient * backend_.split_params().gradient_scale;
  return {std::pow(gradient, 2) + std::max(0.0, EstimateSquaredGradient(leaf)), leaf.stats.hessian};
}

// Gradients and weights may span many orders of magnitude, so a difference of histograms may be only rounding error.
void SplitRefiner::RebuildHistogramIfImprecise(Leaf* smaller, Leaf* larger) {
  if (is_coarse_.empty()) return;
  if (!larger) return scales_by_leaf_.assign(1, ComputeSumScales(*smaller));
  const auto [parent, right] = std::minmax(smaller->index, larger->index);
  scales_by_leaf_.resize(right + 1);
  SumScales& scales = scales_by_leaf_[larger->index] = scales_by_leaf_[parent];
  scales_by_leaf_[smaller->index] = ComputeSumScales(*smaller);
  scales.squared_gradient = std::max(scales.squared_gradient, scales_by_leaf_[smaller->index].squared_gradient);
  const double squared_gradient = EstimateSquaredGradient(*larger);
  if ((squared_gradient > 0 && squared_gradient < kMinSquaredGradientRatio * scales.squared_gradient) ||
      larger->stats.hessian < kMinHessianRatio * scales.hessian) {
    backend_.FindBestSplits(larger);
    scales = ComputeSumScales(*larger);
  }
}

}  // namespace LightGBM::ema_fs
