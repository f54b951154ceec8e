#ifndef EMA_FS_TREE_CPU_HISTOGRAM_HISTOGRAM_BUILDER_H_
#define EMA_FS_TREE_CPU_HISTOGRAM_HISTOGRAM_BUILDER_H_

#include <ema_fs/data/binned_data.h>
#include <ema_fs/kernels/kernels.h>
#include <ema_fs/tree/cpu/row_partitioner.h>
#include <ema_fs/tree/tree_inputs.h>

#include <algorithm>
#include <functional>
#include <vector>

namespace LightGBM::ema_fs {

// Features whose histograms are built together, into one array of HistogramEntry. The entry of a most frequent bin and
// the gaps between histograms have unspecified values.
struct HistogramBlock {
  struct Slot {
    SelectedFeature selected;
    size_t offset;  // of bin 0
  };

  void AddSlot(SelectedFeature selected, size_t offset, int num_bin) {
    slots.push_back({selected, offset});
    size = std::max(size, offset + num_bin);
    max_num_bins = std::max(max_num_bins, num_bin);
  }

  // Histograms are read in SIMD lanes, each up to the length of the longest, so the array needs this many entries.
  size_t capacity() const { return size + max_num_bins + kBatchSize; }

  std::vector<Slot> slots;
  size_t size = 0;
  int max_num_bins = 0;
};

// Accumulates the rows of a leaf into histograms: on the CPU, on an OpenCL device, or over all ranks.
class HistogramBuilder {
 public:
  using BlockFilter = std::function<bool(int block)>;
  using HistogramCallback = std::function<void(int block, const HistogramEntry* histograms, int thread)>;

  virtual ~HistogramBuilder() = default;

  // Prepares for a tree. The blocks are valid until the next call. In distributed training, they may contain only this
  // rank's partition of the features.
  virtual std::vector<const HistogramBlock*> PrepareLayout(const std::vector<SelectedFeature>& selection) = 0;

  // Calls `callback` for each block that `is_required` accepts, on the thread that has the block's histograms in its
  // cache. The histograms are valid during that call only.
  virtual void BuildHistograms(const RowPartitioner& rows, int leaf, const BlockFilter& is_required,
                               const HistogramCallback& callback) = 0;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_CPU_HISTOGRAM_HISTOGRAM_BUILDER_H_
