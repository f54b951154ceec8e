#ifndef EMA_FS_TREE_DISTRIBUTED_VOTING_TREE_BACKEND_H_
#define EMA_FS_TREE_DISTRIBUTED_VOTING_TREE_BACKEND_H_

#include <ema_fs/tree/cpu/cpu_tree_backend.h>

#include <memory>
#include <vector>

namespace LightGBM::ema_fs {

// tree_learner=voting. Each rank searches its local rows and votes for its top_k features. Only the histograms of the
// top_k elected features are summed over the ranks and searched again. GetFeatureGains returns the local gains.
class VotingTreeBackend : public CpuTreeBackend {
 public:
  VotingTreeBackend(const TreeContext& context, std::unique_ptr<HistogramBuilder> local_builder,
                    std::unique_ptr<HistogramBuilder> refinement_builder);

 private:
  class CachedHistogramBuilder;

  struct Vote : SplitCandidate {
    double num_local_rows = 0;
  };

  void SearchGlobally(Leaf* built, Leaf* subtracted, bool builds_histograms) override;
  void AppendVotes(int leaf, size_t num_votes, std::vector<Vote>* votes);
  std::vector<SelectedFeature> ElectFeatures(std::vector<Vote> votes, size_t max_features) const;

  std::unique_ptr<HistogramBuilder> global_builder_;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_DISTRIBUTED_VOTING_TREE_BACKEND_H_
