#ifndef EMA_FS_DATA_BINNING_GROUP_SEARCH_H_
#define EMA_FS_DATA_BINNING_GROUP_SEARCH_H_

#include <LightGBM/utils/random.h>

#include <limits>
#include <map>
#include <utility>
#include <vector>

namespace LightGBM::ema_fs {

// Selects the candidate bundles for a feature exactly as FindGroups does, without listing all with enough capacity.
class GroupSearch {
 public:
  // Call whenever a group is created or grows. `group_size` is its new number of sampled values.
  void RecordGroupSize(int group_size, bool has_grown);

  // Returns the last group with at most `max_size` values and `max_bins` bins, followed by a random sample of up to
  // `max_candidates` - 1 other such groups.
  std::vector<int> SampleCandidateGroups(const std::vector<int>& group_sizes, int max_size,
                                         const std::vector<int>& group_num_bins, int max_bins, int max_candidates,
                                         Random* random);

  static constexpr int kNoBinLimit = std::numeric_limits<int>::max();

 private:
  int min_group_size_ = std::numeric_limits<int>::max();
  int max_group_size_ = 0;
  // For each (max_size, max_bins), the number of eligible groups before each complete block. Valid until a group grows.
  std::map<std::pair<int, int>, std::vector<int>> prefix_counts_;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_DATA_BINNING_GROUP_SEARCH_H_
