#include <ema_fs/data/binning/group_search.h>

#include <algorithm>

namespace LightGBM::ema_fs {

void GroupSearch::RecordGroupSize(int group_size, bool has_grown) {
  if (has_grown) prefix_counts_.clear();
  min_group_size_ = std::min(min_group_size_, group_size);
  max_group_size_ = std::max(max_group_size_, group_size);
}

std::vector<int> GroupSearch::SampleCandidateGroups(const std::vector<int>& group_sizes, int max_size,
                                                    const std::vector<int>& group_num_bins, int max_bins,
                                                    int max_candidates, Random* random) {
  if (min_group_size_ > max_size) return {};
  const int num_groups = static_cast<int>(group_sizes.size());
  const bool are_all_eligible = max_group_size_ <= max_size && max_bins == kNoBinLimit;
  const auto is_eligible = [&](int group) {
    return int{group_sizes[group] <= max_size} & int{group_num_bins[group] <= max_bins};
  };

  // Counting by block vectorizes, and limits the linear search for the n-th eligible group to one block.
  constexpr int kBlockSize = 64;
  const auto count_eligible_in_block = [&](int begin) {
    int count = 0;
    for (int group = begin, end = std::min(num_groups, begin + kBlockSize); group < end; ++group) {
      count += is_eligible(group);
    }
    return count;
  };
  std::vector<int>& prefix_counts = prefix_counts_.try_emplace({max_size, max_bins}, 1, 0).first->second;
  int num_counted = static_cast<int>(prefix_counts.size() - 1) * kBlockSize;
  for (; !are_all_eligible && num_counted + kBlockSize <= num_groups; num_counted += kBlockSize) {
    prefix_counts.push_back(prefix_counts.back() + count_eligible_in_block(num_counted));
  }
  const int last_index =
      (are_all_eligible ? num_groups : prefix_counts.back() + count_eligible_in_block(num_counted)) - 1;
  if (last_index < 0) return {};

  std::vector<int> candidates = random->Sample(last_index, std::min(last_index, max_candidates - 1));
  candidates.insert(candidates.begin(), last_index);
  for (size_t i = 0; !are_all_eligible && i < candidates.size(); ++i) {
    const int block = static_cast<int>(std::upper_bound(prefix_counts.begin(), prefix_counts.end(), candidates[i]) -
                                       prefix_counts.begin()) -
                      1;
    int group = block * kBlockSize;
    for (int num_eligible = prefix_counts[block]; (num_eligible += is_eligible(group)) <= candidates[i];) ++group;
    candidates[i] = group;
  }
  return candidates;
}

}  // namespace LightGBM::ema_fs
