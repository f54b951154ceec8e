#include <ema_fs/tree/cpu/cpu_tree_backend.h>

#include <ema_fs/tree/cpu/forced_split.h>
#include <ema_fs/tree/split_info.h>
#include <ema_fs/tree/split_sync.h>

#include <algorithm>
#include <limits>
#include <utility>

namespace LightGBM::ema_fs {
namespace {

// The number of leaves whose histograms LightGBM would cache under histogram_pool_size, or 0 for all.
int ComputeLruCapacity(const Config& config, const BinnedData& data) {
  const double num_leaves = config.histogram_pool_size * 1024 * 1024 / (sizeof(HistogramEntry) * data.num_bins());
  return num_leaves <= 0 || num_leaves >= config.num_leaves ? 0 : std::max(2, static_cast<int>(num_leaves));
}

}  // namespace

CpuTreeBackend::CpuTreeBackend(const TreeContext& context, std::unique_ptr<HistogramBuilder> builder,
                               std::unique_ptr<HistogramBuilder> refinement_builder)
    : context_(context),
      rows_(context.execution),
      selection_index_by_feature_(context.data.num_features(), SelectionIndex(-1)),
      lazy_cegb_(context.config, context.data, rows_),
      builder_(std::move(builder)),
      refinement_builder_(std::move(refinement_builder)),
      split_finder_(context, rows_, lazy_cegb_),
      uncached_split_finder_(context, rows_, lazy_cegb_) {}

void CpuTreeBackend::Configure() {
  const Config& config = context_.config;
  if (config.use_quantized_grad && !(quantizer_ && quantizer_->MatchesConfig(config))) {
    quantizer_.emplace(config, context_.execution, context_.data.num_rows());
  }
  split_finder_.Configure();
  uncached_split_finder_.Configure();
  num_layout_threads_ = 0;
}

// As many threads as the cost of an average split amortizes.
int CpuTreeBackend::EstimateNumThreads(const TreeInputs& inputs) const {
  const BinnedData& data = context_.data;
  double nanoseconds_per_row = 4, nanoseconds_per_split = 0;
  for (const SelectedFeature& selected : inputs.selection) {
    const double density = data.density(data.column_index(selected.feature));
    nanoseconds_per_row += (selected.coarse ? 0.5 : 1.2) * std::min(1.0, 3 * density);
    nanoseconds_per_split += 15 + GetBinMetadata(data, selected).num_bin;
  }
  const double nanoseconds =
      nanoseconds_per_row * inputs.bag.count / context_.config.num_leaves + nanoseconds_per_split;
  return static_cast<int>(std::clamp<double>(nanoseconds / ExecutionContext::kMinCostPerPooledThread / 2, 1,
                                             context_.execution.num_threads()));
}

TreeBackend::Root CpuTreeBackend::InitRoot(const TreeInputs& inputs, int max_cached_leaves) {
  params_ = GetSplitParams(context_.config);
  rows_.Reset(inputs.bag, inputs.gradients, inputs.hessians);
  if (quantizer_) quantizer_->QuantizeRows(inputs.is_constant_hessian, &rows_, &params_);
  const Root root = ComputeRootStats();
  PrepareLayout(inputs.selection, inputs.gain_stats || context_.communicator.is_voting());
  pool_.Reset(split_finder_.batches().num_doubles_per_leaf(),
              static_cast<int>(std::min<int64_t>(max_cached_leaves, root.leaf.stats.count + int64_t{2})),
              ComputeLruCapacity(context_.config, context_.data));
  return root;
}

TreeBackend::Root CpuTreeBackend::ComputeRootStats() const {
  enum { kGradient, kHessian, kCount, kScaledGradient, kScaledHessian, kSquaredGradient };
  double squared_gradient_sum = 0;
  const GradientStats local = rows_.SumGradients(0, context_.config.deterministic, &squared_gradient_sum);
  GradientStats scaled = local;
  if (params_.quantized) {
    // LightGBM scales each row before it sums.
    scaled = {};
    rows_.ForEachRow(0, [&](const Row& row) {
      scaled.gradient += row.gradient * params_.gradient_scale;
      scaled.hessian += row.hessian * params_.hessian_scale;
    });
  }
  const std::vector<double> sums = context_.communicator.AllreduceSum(
      {local.gradient, local.hessian, 1.0 * local.count, scaled.gradient, scaled.hessian, squared_gradient_sum});
  if (sums[kCount] > std::numeric_limits<data_size_t>::max()) {
    Log::Fatal("The ranks have %.0f rows in total, which exceeds the limit of 2147483647", sums[kCount]);
  }
  const GradientStats stats = {sums[kGradient], sums[kHessian], static_cast<data_size_t>(sums[kCount])};
  return {{0, stats, ComputeUnconstrainedOutput(params_, sums[kScaledGradient], sums[kScaledHessian])},
          sums[kSquaredGradient] * params_.gradient_scale * params_.gradient_scale / sums[kScaledHessian]};
}

void CpuTreeBackend::PrepareLayout(const std::vector<SelectedFeature>& selection, bool records_gains) {
  const int num_threads = context_.execution.GetMaxThreads();
  if (std::exchange(num_layout_threads_, 0) != num_threads || selection != selection_) {
    for (const SelectedFeature& selected : selection_) {
      selection_index_by_feature_[selected.feature] = SelectionIndex(-1);
    }
    selection_ = selection;
    for (SelectionIndex index(0); index < static_cast<int>(selection.size()); ++index) {
      selection_index_by_feature_[selection[index].feature] = index;
    }
    split_finder_.PrepareLayout(builder_->PrepareLayout(selection));
  }
  num_layout_threads_ = num_threads;
  selection_index_by_lane_.clear();
  const FeatureBatches& batches = split_finder_.batches();
  for (int batch = 0; records_gains && batch < batches.size(); ++batch) {
    for (InnerFeatureIndex feature : batches[batch].features) {
      selection_index_by_lane_.push_back(selection_index_by_feature_[feature]);
    }
  }
}

CpuTreeBackend::LeafSearchState& CpuTreeBackend::GetSearchState(int leaf) {
  if (leaf >= static_cast<int>(search_state_by_leaf_.size())) search_state_by_leaf_.resize(leaf + 1);
  LeafSearchState& state = search_state_by_leaf_[leaf];
  EnsureSize(&state.splittable_masks, split_finder_.batches().size());
  EnsureSize(&state.gains, selection_index_by_lane_.size());
  return state;
}

void CpuTreeBackend::ResetSplittableMasks(int leaf) {
  const FeatureBatches& batches = split_finder_.batches();
  uint8_t* masks = GetSearchState(leaf).splittable_masks.data();
  for (int batch = 0; batch < batches.size(); ++batch) masks[batch] = batches[batch].lane_mask;
}

void CpuTreeBackend::SearchLocally(const SplitParams& params, Leaf* built, Leaf* subtracted, bool builds_histograms) {
  const auto make_request = [&](Leaf* leaf) {
    LeafSearchState& state = search_state_by_leaf_[leaf->index];
    context_.cegb.ClearCachedSplits(leaf->index);
    return SearchRequest{leaf, pool_.histograms(leaf->index), state.splittable_masks.data(),
                         selection_index_by_lane_.empty() ? nullptr : state.gains.data()};
  };
  const SearchRequest subtracted_request = subtracted ? make_request(subtracted) : SearchRequest{};
  split_finder_.FindBestSplits(params, builds_histograms ? builder_.get() : nullptr, make_request(built),
                               subtracted ? &subtracted_request : nullptr);
}

void CpuTreeBackend::SearchGlobally(Leaf* built, Leaf* subtracted, bool builds_histograms) {
  SearchLocally(params_, built, subtracted, builds_histograms);
  Leaf* const leaves[] = {built, subtracted};
  SyncBestSplits(context_, {leaves, subtracted ? 2u : 1u});
}

void CpuTreeBackend::FindBestSplits(Span<Leaf*> leaves) {
  for (Leaf* leaf : leaves) {
    pool_.AcquireSlot(leaf->index, leaf->index);
    ResetSplittableMasks(leaf->index);
    SearchGlobally(leaf, nullptr, true);
  }
}

void CpuTreeBackend::FindBestSplitsForChildren(Span<Siblings> pairs) {
  for (const auto [smaller, larger] : pairs) {
    const auto [parent, right] = std::minmax(smaller->index, larger->index);
    // A feature that could not split the parent is skipped, except where other ranks need its histogram.
    if (!pool_.IsTracked(parent) || context_.communicator.is_row_partitioned()) ResetSplittableMasks(parent);
    uint8_t* right_masks = GetSearchState(right).splittable_masks.data();
    std::copy_n(search_state_by_leaf_[parent].splittable_masks.data(), split_finder_.batches().size(), right_masks);

    const bool can_subtract = pool_.histograms(parent) != nullptr;
    pool_.AcquireSlot(larger->index, parent);
    pool_.AcquireSlot(smaller->index, smaller->index);
    SearchGlobally(smaller, can_subtract ? larger : nullptr, true);
    if (!can_subtract) SearchGlobally(larger, nullptr, true);
  }
}

void CpuTreeBackend::RecomputeBestSplits(Span<Leaf*> leaves) {
  for (Leaf* leaf : leaves) {
    const bool is_cached = pool_.histograms(leaf->index) != nullptr;
    pool_.AcquireSlot(leaf->index, leaf->index);
    if (context_.communicator.is_row_partitioned()) ResetSplittableMasks(leaf->index);
    SearchGlobally(leaf, nullptr, !is_cached);
  }
}

void CpuTreeBackend::SearchUncached(HistogramBuilder* builder, const std::vector<SelectedFeature>& features,
                                    Leaf* leaf) {
  uncached_split_finder_.PrepareLayout(builder->PrepareLayout(features));
  const FeatureBatches& batches = uncached_split_finder_.batches();
  uncached_splittable_masks_.clear();
  for (int batch = 0; batch < batches.size(); ++batch) uncached_splittable_masks_.push_back(batches[batch].lane_mask);
  double* histograms = EnsureSize(&uncached_histograms_, batches.num_doubles_per_leaf());
  uncached_split_finder_.FindBestSplits(params_, builder,
                                        {leaf, histograms, uncached_splittable_masks_.data(), nullptr}, nullptr);
}

SplitSearchResult CpuTreeBackend::FindBestExactSplit(const Leaf& leaf, const std::vector<InnerFeatureIndex>& features) {
  refined_features_.clear();
  for (InnerFeatureIndex feature : features) refined_features_.push_back({feature, nullptr});
  Leaf searched = leaf;
  SearchUncached(refinement_builder_.get(), refined_features_, &searched);
  SyncBestSplits(context_, &searched);
  return std::move(searched.result);
}

bool CpuTreeBackend::ReadCachedHistogram(int leaf, InnerFeatureIndex feature, HistogramEntry* bins) const {
  const auto [batch, lane] = split_finder_.batches().FindFeatureLane(feature);
  if (batch < 0 || !pool_.histograms(leaf)) return false;
  split_finder_.batches().ExtractHistogram(batch, lane, pool_.histograms(leaf), bins);
  return search_state_by_leaf_[leaf].splittable_masks[batch] != 0;
}

SplitInfo CpuTreeBackend::EvaluateForcedSplit(const Leaf& leaf, InnerFeatureIndex feature, double threshold) {
  const BinFeature& binned = context_.data.feature(feature);
  std::vector<HistogramEntry> bins(binned.metadata.num_bin);
  const SelectionIndex index = selection_index_by_feature_[feature];
  const bool is_full_resolution = index >= 0 && !selection_[index].coarse;
  if (context_.communicator.is_distributed() || !is_full_resolution ||
      !ReadCachedHistogram(leaf.index, feature, bins.data())) {
    std::fill(bins.begin(), bins.end(), HistogramEntry{});
    DispatchValueReader(context_.dense_columns.GetDenseColumn(feature).view, [&](auto read_value) {
      rows_.ForEachRow(leaf.index, [&](const Row& row) {
        if (const uint32_t bin = read_value(row.index) - binned.first_value; bin < bins.size())
          bins[bin] += WidenGradientPair(row);
      });
    });
    FixMostFrequentBin(binned.metadata.most_freq_bin, binned.metadata.num_bin, leaf.stats, bins.data());
  }
  const LeafSums sums = {params_, leaf.stats.gradient, leaf.stats.hessian, leaf.stats.count, leaf.output, 0, 0};
  SplitInfo split = ComputeForcedSplit(sums, binned, threshold, bins.data());
  if (split.feature >= 0) context_.monotone.ConstrainForcedSplit(leaf.index, feature, &split);
  return split;
}

int CpuTreeBackend::ApplySplit(int leaf, SplitInfo* split) {
  const InnerFeatureIndex feature = context_.data.GetInnerIndex(RealFeatureIndex(split->feature));
  const BinFeature& binned = context_.data.feature(feature);
  const int right = rows_.num_leaves();
  rows_.SplitLeaf(leaf, context_.dense_columns.GetDenseColumn(feature).view,
                  binned.metadata.is_numerical ? binned.GetLeftRangesOfThreshold(split->threshold, split->default_left)
                                               : binned.GetLeftRangesOfCategories(split->cat_threshold),
                  split->left_count >= split->right_count);
  data_size_t counts[] = {rows_.leaf_count(leaf), rows_.leaf_count(right)};
  if (context_.communicator.is_row_partitioned()) {
    const std::vector<double> sums = context_.communicator.AllreduceSum({1.0 * counts[0], 1.0 * counts[1]});
    std::copy(sums.begin(), sums.end(), counts);
  }
  if (counts[0] == 0 || counts[1] == 0) {
    rows_.RevertSplit(leaf);
    return -1;
  }
  split->left_count = counts[0];
  split->right_count = counts[1];
  for (int child : {leaf, right}) lazy_cegb_.MarkRowsUsed(child, feature);
  return right;
}

const std::vector<int>& CpuTreeBackend::ApplySplits(Span<Leaf*> leaves) {
  right_children_.clear();
  for (Leaf* leaf : leaves) right_children_.push_back(ApplySplit(leaf->index, &leaf->result.split));
  return right_children_;
}

const std::vector<double>& CpuTreeBackend::GetFeatureGains(int leaf) {
  feature_gains_.assign(selection_.size(), kMinScore);
  const double* gains = search_state_by_leaf_[leaf].gains.data();
  for (size_t lane = 0; lane < selection_index_by_lane_.size(); ++lane) {
    if (gains[lane] > kMinScore) feature_gains_[selection_index_by_lane_[lane]] = gains[lane];
  }
  return feature_gains_;
}

}  // namespace LightGBM::ema_fs
