#include <ema_fs/tree/distributed/voting_tree_backend.h>

#include <ema_fs/collective/collectives.h>
#include <ema_fs/tree/distributed/distributed_builders.h>
#include <ema_fs/tree/split_sync.h>

#include <algorithm>
#include <utility>

namespace LightGBM::ema_fs {
namespace {

bool IsBetter(const SplitCandidate& a, const SplitCandidate& b) { return a.IsBetterThan(b); }

}  // namespace

// Returns the backend's cached local histograms instead of accumulating rows.
class VotingTreeBackend::CachedHistogramBuilder : public HistogramBuilder {
 public:
  explicit CachedHistogramBuilder(const VotingTreeBackend& backend) : backend_(backend) {}

  std::vector<const HistogramBlock*> PrepareLayout(const std::vector<SelectedFeature>& selection) override {
    block_ = {};
    for (const SelectedFeature& selected : selection) {
      block_.AddSlot(selected, block_.size, GetBinMetadata(backend_.context_.data, selected).num_bin);
    }
    return {&block_};
  }

  void BuildHistograms(const RowPartitioner&, int leaf, const BlockFilter&,
                       const HistogramCallback& callback) override {
    HistogramEntry* entries = EnsureSize(&entries_, block_.capacity());
    for (const auto& [selected, offset] : block_.slots) {
      backend_.ReadCachedHistogram(leaf, selected.feature, entries + offset);
    }
    callback(0, entries, 0);
  }

 private:
  const VotingTreeBackend& backend_;
  HistogramBlock block_;
  Buffer<HistogramEntry> entries_;
};

VotingTreeBackend::VotingTreeBackend(const TreeContext& context, std::unique_ptr<HistogramBuilder> local_builder,
                                     std::unique_ptr<HistogramBuilder> refinement_builder)
    : CpuTreeBackend(context, std::move(local_builder), std::move(refinement_builder)),
      global_builder_(CreateDistributedBuilder(context, std::make_unique<CachedHistogramBuilder>(*this))) {}

// Appends exactly `num_votes`, padded with votes for no feature.
void VotingTreeBackend::AppendVotes(int leaf, size_t num_votes, std::vector<Vote>* votes) {
  const std::vector<double>& gains = GetFeatureGains(leaf);
  std::vector<Vote> candidates;
  for (size_t i = 0; i < gains.size(); ++i) {
    if (gains[i] == kMinScore) continue;
    candidates.push_back(
        {{gains[i], context_.data.feature(selection_[i].feature).real_index}, 1.0 * rows_.leaf_count(leaf)});
  }
  candidates.resize(std::max(candidates.size(), num_votes));
  std::partial_sort(candidates.begin(), candidates.begin() + num_votes, candidates.end(), IsBetter);
  votes->insert(votes->end(), candidates.begin(), candidates.begin() + num_votes);
}

// Ranks each feature by its best vote. A vote's gain is weighted by its rank's row count.
std::vector<SelectedFeature> VotingTreeBackend::ElectFeatures(std::vector<Vote> votes, size_t max_features) const {
  for (Vote& vote : votes) vote.gain = vote.feature < 0 ? kMinScore : vote.gain * vote.num_local_rows;
  std::sort(votes.begin(), votes.end(), IsBetter);
  std::vector<SelectedFeature> elected;
  for (const Vote& vote : votes) {
    if (vote.feature < 0 || elected.size() == max_features) break;
    const SelectedFeature selected = selection_[selection_index_by_feature_[context_.data.GetInnerIndex(vote.feature)]];
    if (std::find(elected.begin(), elected.end(), selected) == elected.end()) elected.push_back(selected);
  }
  return elected;
}

void VotingTreeBackend::SearchGlobally(Leaf* built, Leaf* subtracted, bool builds_histograms) {
  std::vector<Leaf*> leaves = {built};
  if (subtracted) leaves.push_back(subtracted);

  std::vector<Leaf> local_leaves;
  for (const Leaf* leaf : leaves) {
    local_leaves.emplace_back(*leaf).stats = rows_.SumGradients(leaf->index, context_.config.deterministic);
  }
  SplitParams local_params = params_;
  local_params.min_data /= Network::num_machines();
  local_params.min_hessian /= Network::num_machines();
  SearchLocally(local_params, &local_leaves[0], subtracted ? &local_leaves[1] : nullptr, builds_histograms);

  const size_t num_votes = std::min<size_t>(context_.config.top_k, selection_.size());
  std::vector<Vote> votes;
  for (const Leaf* leaf : leaves) AppendVotes(leaf->index, num_votes, &votes);
  votes = AllgatherFixedSize(std::move(votes));
  for (size_t i = 0; i < leaves.size(); ++i) {
    std::vector<Vote> leaf_votes;
    for (size_t offset = i * num_votes; offset < votes.size(); offset += leaves.size() * num_votes) {
      leaf_votes.insert(leaf_votes.end(), votes.begin() + offset, votes.begin() + offset + num_votes);
    }
    SearchUncached(global_builder_.get(), ElectFeatures(std::move(leaf_votes), num_votes), leaves[i]);
  }
  SyncBestSplits(context_, leaves);
}

}  // namespace LightGBM::ema_fs
