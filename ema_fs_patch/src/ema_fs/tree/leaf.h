// A leaf of a growing tree, and the result of its split search.
#ifndef EMA_FS_TREE_LEAF_H_
#define EMA_FS_TREE_LEAF_H_

#include <LightGBM/meta.h>
#include <ema_fs/common/feature_index.h>
#include <treelearner/split_info.hpp>

#include <algorithm>
#include <array>
#include <vector>

namespace LightGBM::ema_fs {

// Sums over the rows of a node.
struct GradientStats {
  double gradient = 0, hessian = 0;
  data_size_t count = 0;
};

// The ascending row indices of each leaf.
using RowsByLeaf = std::vector<std::vector<data_size_t>>;

// The gain of a leaf's best split on one feature.
struct SplitCandidate {
  double gain = kMinScore;
  RealFeatureIndex feature{-1};

  // Ties go to the lower feature index, as in LightGBM.
  bool IsBetterThan(const SplitCandidate& other) const {
    return gain > other.gain || (gain == other.gain && feature < other.feature);
  }
};

// The best three candidates among the features that were searched on coarse bins, in descending order.
class TopCoarseCandidates {
 public:
  bool empty() const { return candidates_[0].feature < 0; }
  const SplitCandidate& best() const { return candidates_[0]; }
  const SplitCandidate* begin() const { return candidates_.data(); }
  const SplitCandidate* end() const {
    return std::find_if(begin(), begin() + candidates_.size(), [](const auto& entry) { return entry.feature < 0; });
  }

  void Insert(SplitCandidate candidate) {
    if (!candidate.IsBetterThan(candidates_.back())) return;
    for (SplitCandidate& entry : candidates_) {
      if (candidate.IsBetterThan(entry)) std::swap(candidate, entry);
    }
  }

 private:
  std::array<SplitCandidate, 3> candidates_;
};

struct SplitSearchResult {
  SplitInfo split;                        // the best among the features that were searched at full resolution
  TopCoarseCandidates coarse_candidates;  // each may have a better split

  SplitCandidate GetExactCandidate() const { return {split.gain, RealFeatureIndex(split.feature)}; }

  SplitCandidate GetBestCandidate() const {
    const SplitCandidate exact = GetExactCandidate();
    return coarse_candidates.best().IsBetterThan(exact) ? coarse_candidates.best() : exact;
  }

  void MergeResult(const SplitSearchResult& other) {
    if (other.split.gain > kMinScore && other.split > split) split = other.split;
    for (const SplitCandidate& candidate : other.coarse_candidates) coarse_candidates.Insert(candidate);
  }
};

struct Leaf {
  int index;
  GradientStats stats;  // over all ranks, in the units of the histograms
  double output;
  InnerFeatureIndex parent_split_feature{-1};
  bool is_searched = false;               // false if max_depth, min_data_in_leaf or num_leaves rules out a split
  std::vector<int8_t> feature_mask = {};  // by inner index: whether the leaf may split on it. Empty if all are allowed
  SplitSearchResult result = {};
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_LEAF_H_
