#include <ema_fs/tree/node_expander.h>

#include <ema_fs/tree/gain_recorder.h>
#include <ema_fs/tree/split_sync.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace LightGBM::ema_fs {
namespace {

void AddSplitToTree(const BinFeature& feature, InnerFeatureIndex inner_index, int leaf, const SplitInfo& split,
                    double min_gain, Tree* tree) {
  const auto gain = static_cast<float>(split.gain + min_gain);
  const MissingType missing_type = feature.mapper->missing_type();
  if (feature.metadata.is_numerical) {
    tree->Split(leaf, inner_index, split.feature, split.threshold, feature.mapper->BinToValue(split.threshold),
                split.left_output, split.right_output, split.left_count, split.right_count, split.left_sum_hessian,
                split.right_sum_hessian, gain, missing_type, split.default_left);
    return;
  }
  std::vector<int> categories;
  for (uint32_t bin : split.cat_threshold) categories.push_back(static_cast<int>(feature.mapper->BinToValue(bin)));
  const auto bin_bitset = Common::ConstructBitset(split.cat_threshold.data(), split.num_cat_threshold);
  const auto category_bitset = Common::ConstructBitset(categories.data(), split.num_cat_threshold);
  tree->SplitCategorical(leaf, inner_index, split.feature, bin_bitset.data(), static_cast<int>(bin_bitset.size()),
                         category_bitset.data(), static_cast<int>(category_bitset.size()), split.left_output,
                         split.right_output, split.left_count, split.right_count, split.left_sum_hessian,
                         split.right_sum_hessian, gain, missing_type);
}

// Converts the sums of a SplitInfo back to the units of the histograms.
GradientStats ToHistogramUnits(const SplitParams& params, double gradient, double hessian, data_size_t count) {
  const auto convert_sum = [&](double sum, double scale) {
    return !params.quantized ? sum : scale > 0 ? std::round(sum / scale) : 0;
  };
  return {convert_sum(gradient, params.gradient_scale), convert_sum(hessian, params.hessian_scale), count};
}

}  // namespace

void NodeExpander::InitRoot(int max_cached_leaves) {
  context_.monotone.BeginTree(&tree_);
  refiner_.BeginTree(inputs_);
  context_.timer.TimePhase(PhaseTimer::kSetup, [&] {
    const TreeBackend::Root root = backend_.InitRoot(inputs_, max_cached_leaves);
    leaves_ = {root.leaf};
    if (!inputs_.gain_stats) return;
    inputs_.gain_stats->mean_null_gain = root.squared_gradient_sum_per_hessian;
    inputs_.gain_stats->num_rows = root.leaf.stats.count;
  });
  if (!context_.config.linear_tree) tree_.SetLeafOutput(0, leaves_[0].output);
  SearchNewLeaves(&leaves_[0], nullptr);
  updated_leaves_ = {0};
}

bool NodeExpander::ExpandLeaf(int index, bool is_forced) {
  Leaf& leaf = leaves_[index];
  int right = -1;
  if (std::isfinite(leaf.result.split.left_output) && std::isfinite(leaf.result.split.right_output)) {
    context_.timer.TimePhase(PhaseTimer::kPartition, [&] { right = backend_.ApplySplits(&leaf)[0]; });
  }
  if (right < 0) {
    RejectSplit(&leaf, is_forced);
    return false;
  }
  RecordFeatureGains(leaf, /*is_split=*/true, &backend_, inputs_.gain_stats);
  const SplitInfo split = std::move(leaf.result.split);
  const InnerFeatureIndex feature = context_.data.GetInnerIndex(RealFeatureIndex(split.feature));
  updated_leaves_ = {index, right};

  context_.monotone.BeforeSplit(index, right, split);
  CreateChildren(index, split, feature);
  UpdateCegbPenalties(feature);
  RecomputeBoundedLeaves(context_.monotone.AfterSplit(index, right, feature, split));
  if (tree_.num_leaves() < context_.config.num_leaves) SearchNewLeaves(&leaf, &leaves_[right]);
  return true;
}

void NodeExpander::RejectSplit(Leaf* leaf, bool is_forced) {
  if (!is_forced) {
    leaf->feature_mask.resize(context_.data.num_features(), 1);
    leaf->feature_mask[context_.data.GetInnerIndex(RealFeatureIndex(leaf->result.split.feature))] = 0;
  }
  context_.timer.TimePhase(PhaseTimer::kSearch, [&] { backend_.RecomputeBestSplits(leaf); });
  updated_leaves_ = {leaf->index};
}

void NodeExpander::CreateChildren(int left, const SplitInfo& split, InnerFeatureIndex feature) {
  const SplitParams& params = backend_.split_params();
  const int right = tree_.num_leaves();
  AddSplitToTree(context_.data.feature(feature), feature, left, split, params.min_gain, &tree_);
  leaves_[left] = {left, ToHistogramUnits(params, split.left_sum_gradient, split.left_sum_hessian, split.left_count),
                   split.left_output, feature};
  leaves_.push_back({right,
                     ToHistogramUnits(params, split.right_sum_gradient, split.right_sum_hessian, split.right_count),
                     split.right_output, feature});
  context_.monotone.RecordGain(left, kMinScore);
}

void NodeExpander::UpdateCegbPenalties(InnerFeatureIndex feature) {
  // Under voting, the other leaves have no global split on the feature unless it was elected.
  if (!context_.cegb.MarkFeatureUsed(feature) || context_.communicator.is_voting()) return;
  std::vector<Leaf*> all_leaves;
  for (Leaf& leaf : leaves_) {
    context_.cegb.RemoveCoupledPenalty(feature, &leaf);
    all_leaves.push_back(&leaf);
    updated_leaves_.push_back(leaf.index);
  }
  SyncBestSplits(context_, all_leaves);
}

void NodeExpander::RecomputeBoundedLeaves(const std::vector<int>& indices) {
  if (indices.empty()) return;
  const auto is_coarse = [](const SelectedFeature& selected) { return selected.coarse != nullptr; };
  const bool matches_upstream_rounding =
      !backend_.split_params().quantized && std::none_of(inputs_.selection.begin(), inputs_.selection.end(), is_coarse);
  std::vector<Leaf*> bounded_leaves;
  for (int index : indices) {
    Leaf& leaf = *bounded_leaves.emplace_back(&leaves_[index]);
    updated_leaves_.push_back(index);
    if (!matches_upstream_rounding) continue;
    // LightGBM has stored only the sums of the leaf's best split.
    leaf.stats.gradient = leaf.result.split.left_sum_gradient + leaf.result.split.right_sum_gradient;
    leaf.stats.hessian = leaf.result.split.left_sum_hessian + leaf.result.split.right_sum_hessian;
  }
  context_.timer.TimePhase(PhaseTimer::kSearch, [&] { backend_.RecomputeBestSplits(bounded_leaves); });
}

// `right` is null for the root.
void NodeExpander::SearchNewLeaves(Leaf* left, Leaf* right) {
  const Config& config = context_.config;
  const bool is_left_smaller = !right || left->stats.count < right->stats.count;
  Leaf *smaller = is_left_smaller ? left : right, *larger = is_left_smaller ? right : left;
  if ((config.max_depth > 0 && tree_.leaf_depth(left->index) >= config.max_depth) ||
      (larger ? larger : smaller)->stats.count < 2 * int64_t{config.min_data_in_leaf}) {
    return backend_.ReleaseHistograms(left->index);
  }
  for (Leaf* leaf : {smaller, larger}) {
    if (!leaf) continue;
    leaf->feature_mask = sampler_.SampleFeaturesByNode(inputs_.features, tree_, leaf->index);
    leaf->is_searched = true;
  }
  context_.timer.TimePhase(PhaseTimer::kSearch, [&] {
    larger ? backend_.FindBestSplitsForChildren(TreeBackend::Siblings{smaller, larger})
           : backend_.FindBestSplits(smaller);
    refiner_.RebuildHistogramIfImprecise(smaller, larger);
  });
}

}  // namespace LightGBM::ema_fs
