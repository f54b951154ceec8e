#include <ema_fs/tree/cpu/split_finder.h>

#include <ema_fs/common/execution_context.h>
#include <ema_fs/tree/split_info.h>

#include <algorithm>

namespace LightGBM::ema_fs {
namespace {

bool IsAllowed(const Leaf& leaf, InnerFeatureIndex feature) {
  return leaf.feature_mask.empty() || leaf.feature_mask[feature];
}

}  // namespace

void SplitFinder::Configure() {
  random_by_feature_.clear();
  for (int feature = 0; context_.config.extra_trees && feature < context_.data.num_features(); ++feature) {
    random_by_feature_.emplace_back(context_.config.extra_seed + feature);
  }
}

double SplitFinder::GetFeatureContribution(RealFeatureIndex real_feature) const {
  return context_.config.feature_contri.empty() ? 1 : context_.config.feature_contri[real_feature];
}

void SplitFinder::SubmitSplit(const SearchTarget& target, int batch_index, int lane, SplitInfo split,
                              SplitSearchResult* result) {
  const FeatureBatch& batch = batches_[batch_index];
  split.feature = batch.real_indices[lane];
  if (split.gain > kMinScore) split.gain *= GetFeatureContribution(batch.real_indices[lane]);
  if (context_.cegb.is_enabled()) {
    const InnerFeatureIndex feature = batch.features[lane];
    const double lazy_penalty = split.gain == kMinScore ? 0 : lazy_cegb_.ComputePenalty(target.leaf->index, feature);
    split.gain -= context_.cegb.ComputePenalty(*target.leaf, feature, split) + lazy_penalty;
  }
  if (split.monotone_type != 0) split.gain *= target.monotone_penalty;
  if (target.gains) target.gains[batch_index * kBatchSize + lane] = split.gain;
  if (split.gain > kMinScore && split > result->split) result->split = std::move(split);
}

void SplitFinder::FindBestNumericalSplits(int batch_index, const SearchTarget& target, const void* prefetch_address,
                                          ThreadState* thread_state, SplitSearchResult* result) {
  const FeatureBatch& batch = batches_[batch_index];
  const BatchMetadata& batch_metadata = batch.metadata;
  const unsigned searched_lanes = target.splittable_masks[batch_index];
  BatchLimits limits = {};
  double random_thresholds[kBatchSize];
  if (!random_by_feature_.empty()) {
    for (int lane = 0; lane < kBatchSize; ++lane) {
      const int num_thresholds =
          searched_lanes >> lane & 1 ? static_cast<int>(batch_metadata.lane_num_bins[lane]) - 2 : 0;
      random_thresholds[lane] =
          num_thresholds > 0 ? random_by_feature_[batch.features[lane]].NextInt(0, num_thresholds) : 0;
    }
    limits.thresholds = random_thresholds;
  }
  if (context_.monotone.depends_on_threshold()) {
    thread_state->bounds.resize(size_t{4} * kBatchSize * batch_metadata.num_bin);
    for (int lane = 0; lane < kBatchSize; ++lane) {
      if (!(searched_lanes >> lane & 1)) continue;
      context_.monotone.FillBounds(target.leaf->index, batch.features[lane], batch_metadata.num_bin,
                                   &thread_state->bounds[lane]);
    }
    limits.bounds = thread_state->bounds.data();
  }
  BatchSplits splits;
  const auto* entries = reinterpret_cast<const BatchEntry*>(target.leaf_histograms + batch.offset);
  context_.kernels.scan_thresholds(target.sums, batch_metadata, limits, entries, prefetch_address, &splits);

  unsigned splittable_lanes = 0;
  for (unsigned lanes = searched_lanes; lanes != 0; lanes &= lanes - 1) {
    const int lane = __builtin_ctz(lanes);
    splittable_lanes |= (splits.splittable[lane] != 0) << lane;
    if (!IsAllowed(*target.leaf, batch.features[lane])) continue;
    // Most candidates are not the best, so avoid building their SplitInfo.
    if (!context_.cegb.is_enabled()) {
      const double penalty =
          target.sums.params.monotone && batch_metadata.monotone_type[lane] != 0 ? target.monotone_penalty : 1;
      const SplitCandidate candidate = {splits.gain[lane] * GetFeatureContribution(batch.real_indices[lane]) * penalty,
                                        batch.real_indices[lane]};
      if (target.gains) target.gains[batch_index * kBatchSize + lane] = candidate.gain;
      if (batch.coarse_mask >> lane & 1) {
        result->coarse_candidates.Insert(candidate);
        continue;
      }
      if (!candidate.IsBetterThan(result->GetExactCandidate())) continue;
    }
    SplitInfo split;
    if (splits.gain[lane] > kMinScore) {
      const auto threshold = static_cast<uint32_t>(splits.threshold[lane]);
      const double min_output = target.sums.min_output, max_output = target.sums.max_output;
      const auto get_bound = [&](int side) { return limits.bounds[(threshold * 4 + side) * kBatchSize + lane]; };
      split = BuildSplitInfo(target.sums, GetHessianWithEpsilon(target.sums),
                             {splits.gradient[lane], splits.hessian[lane], splits.count[lane]},
                             limits.bounds
                                 ? ChildOutputBounds<double>{get_bound(0), get_bound(1), get_bound(2), get_bound(3)}
                                 : ChildOutputBounds<double>{min_output, max_output, min_output, max_output});
      split.gain = splits.gain[lane];
      split.threshold = threshold;
      // If a feature has two bins and one is the NaN bin, that bin goes right.
      const BinMetadata& metadata = context_.data.feature(batch.features[lane]).metadata;
      split.default_left = splits.missing_left[lane] != 0 && !(metadata.missing_is_nan && metadata.missing_bin < 0);
      split.monotone_type = static_cast<int8_t>(batch_metadata.monotone_type[lane]);
    }
    SubmitSplit(target, batch_index, lane, std::move(split), result);
  }
  if (splittable_lanes != searched_lanes) target.splittable_masks[batch_index] = static_cast<uint8_t>(splittable_lanes);
}

void SplitFinder::FindBestCategoricalSplit(int batch_index, const SearchTarget& target, ThreadState* thread_state,
                                           SplitSearchResult* result) {
  const FeatureBatch& batch = batches_[batch_index];
  const InnerFeatureIndex feature = batch.features[0];
  LeafSums sums = target.sums;
  std::tie(sums.min_output, sums.max_output) = context_.monotone.GetOutputBounds(target.leaf->index, feature);
  SplitInfo split;
  target.splittable_masks[batch_index] = thread_state->categorical_finder.FindBestSplit(
      sums, reinterpret_cast<const HistogramEntry*>(target.leaf_histograms + batch.offset), batch.metadata.num_bin,
      random_by_feature_.empty() ? nullptr : &random_by_feature_[feature], &split);
  if (IsAllowed(*target.leaf, feature)) SubmitSplit(target, batch_index, 0, std::move(split), result);
}

void SplitFinder::FindBestSplits(const SplitParams& params, HistogramBuilder* builder, const SearchRequest& built,
                                 const SearchRequest* subtracted) {
  const int num_targets = subtracted ? 2 : 1, num_threads = context_.execution.GetMaxThreads();
  SearchTarget targets[2];
  for (int i = 0; i < num_targets; ++i) {
    const SearchRequest& request = i == 0 ? built : *subtracted;
    const Leaf& leaf = *request.leaf;
    const auto [min_output, max_output] = context_.monotone.GetOutputBounds(leaf.index, InnerFeatureIndex(0));
    const LeafSums sums = {params,      leaf.stats.gradient, leaf.stats.hessian, leaf.stats.count,
                           leaf.output, min_output,          max_output};
    targets[i] = {request, sums, context_.monotone.GetGainPenalty(leaf.index)};
  }
  while (static_cast<int>(thread_states_.size()) < num_threads) {
    thread_states_.push_back({{}, {context_.config, context_.kernels}});
  }

  const auto is_required = [&](int block) {
    return std::any_of(built.splittable_masks + batches_.begin(block), built.splittable_masks + batches_.end(block),
                       [](uint8_t lanes) { return lanes; });
  };
  const auto search_block = [&](int block, const HistogramEntry* block_histograms, int thread) {
    ThreadState& thread_state = thread_states_[thread];
    for (int batch_index = batches_.begin(block); batch_index < batches_.end(block); ++batch_index) {
      if (!built.splittable_masks[batch_index]) continue;
      const FeatureBatch& batch = batches_[batch_index];
      if (block_histograms) {
        batches_.StoreBatch(context_.kernels, batch_index, block_histograms, built.leaf->stats, built.leaf_histograms);
      }
      for (int i = 0; i < num_targets; ++i) {
        const SearchTarget& target = targets[i];
        if (i == 1) {
          context_.kernels.subtract_histograms(target.leaf_histograms + batch.offset,
                                               built.leaf_histograms + batch.offset, batch.num_doubles());
        }
        if (target.gains) std::fill_n(target.gains + batch_index * kBatchSize, kBatchSize, kMinScore);
        // The address that is read next: the parent's histograms, or else the storage of the next batch.
        const double* prefetch_address =
            i + 1 < num_targets ? subtracted->leaf_histograms : built.leaf_histograms + batch.num_doubles();
        batch.is_numerical ? FindBestNumericalSplits(batch_index, target, prefetch_address + batch.offset,
                                                     &thread_state, &thread_state.results[i])
                           : FindBestCategoricalSplit(batch_index, target, &thread_state, &thread_state.results[i]);
      }
    }
  };
  for (int batch_index = 0; built.gains && batch_index < batches_.size(); ++batch_index) {
    for (int i = 0; i < num_targets && !built.splittable_masks[batch_index]; ++i) {
      std::fill_n(targets[i].gains + batch_index * kBatchSize, kBatchSize, kMinScore);
    }
  }
  if (builder) {
    builder->BuildHistograms(rows_, built.leaf->index, std::ref(is_required), std::ref(search_block));
  } else {
    context_.execution.ParallelFor(batches_.num_blocks(),
                                   context_.execution.GetNumThreadsForCost(batches_.num_doubles_per_leaf() / 4.0),
                                   [&](int block, int thread) { search_block(block, nullptr, thread); });
  }

  for (int i = 0; i < num_targets; ++i) {
    SplitSearchResult& result = targets[i].leaf->result = {};
    for (ThreadState& thread_state : thread_states_) {
      if (thread_state.results[i].GetBestCandidate().feature >= 0) {
        result.MergeResult(std::exchange(thread_state.results[i], {}));
      }
    }
  }
}

}  // namespace LightGBM::ema_fs
