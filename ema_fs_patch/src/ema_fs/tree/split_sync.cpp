#include <ema_fs/tree/split_sync.h>

#include <ema_fs/collective/collectives.h>

#include <cstring>
#include <utility>

namespace LightGBM::ema_fs {

void SyncBestSplits(const TreeContext& context, Span<Leaf*> leaves) {
  if (!context.communicator.is_distributed()) return;
  constexpr size_t kSplitOffset = sizeof(TopCoarseCandidates);
  const size_t record_size = kSplitOffset + SplitInfo::Size(context.config.max_cat_threshold);
  std::vector<char> local_records(record_size * leaves.size());
  for (size_t i = 0; i < leaves.size(); ++i) {
    const SplitSearchResult result = std::exchange(leaves[i]->result, {});
    std::memcpy(&local_records[i * record_size], &result.coarse_candidates, kSplitOffset);
    result.split.CopyTo(&local_records[i * record_size + kSplitOffset]);
  }
  const std::vector<char> records = AllgatherFixedSize(std::move(local_records));
  for (size_t i = 0; i * record_size < records.size(); ++i) {
    SplitSearchResult result;
    std::memcpy(&result.coarse_candidates, &records[i * record_size], kSplitOffset);
    result.split.CopyFrom(&records[i * record_size + kSplitOffset]);
    leaves[i % leaves.size()]->result.MergeResult(result);
  }
}

}  // namespace LightGBM::ema_fs
