#ifndef EMA_FS_TREE_GPU_TUPLES_H_
#define EMA_FS_TREE_GPU_TUPLES_H_

#include <ema_fs/common/execution_context.h>
#include <ema_fs/data/binned_data.h>
#include <ema_fs/tree/gpu/device.h>

#include <vector>

namespace LightGBM::ema_fs {

// The binned data on the device, in the layout of LightGBM's kernels.
//
// A tuple is an array of one 32-bit word per row, and a word stores the values of 4 or 8 columns, its lanes. The
// kernels compute every lane of every tuple, so a column costs nothing only if no tuple contains it. A column's slot is
// tuple index * num_lanes() + lane.
class FeatureTuples {
 public:
  // Uploads the dense columns of up to 256 values.
  FeatureTuples(const ExecutionContext& execution, const BinnedData& data, cl::Device* device);

  bool has_column(int column) const { return source_slots_[column] >= 0; }
  int num_bins() const { return num_bins_; }  // of each slot
  int num_lanes() const { return num_bins_ == 16 ? 8 : 4; }
  int max_tuples() const { return max_tuples_; }

  // Each value is distributed over this many bins, to reduce contention between atomic additions.
  int GetBinMultiplier(int column) const;

  // Assigns slots to `columns`, in a compact copy if that saves a tuple and fits in device memory.
  void SelectColumns(const std::vector<int>& columns);

  const cl::SharedHandle& buffer() const { return num_tuples_ < max_tuples_ ? compact_buffer_ : full_buffer_; }
  int num_tuples() const { return num_tuples_; }
  int slot(int column) const { return slots_[column]; }

 private:
  size_t ComputeBufferSize(int num_tuples) const;
  void UploadColumns(const ExecutionContext& execution, const std::vector<int>& columns);

  const BinnedData& data_;
  cl::Device& device_;
  int num_bins_ = 16, max_tuples_ = 0, num_tuples_ = 0, compact_capacity_ = 0;
  std::vector<int> source_slots_, slots_;  // by column: its slot in full_buffer_ (or -1), and in buffer()
  cl::SharedHandle full_buffer_, compact_buffer_;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_GPU_TUPLES_H_
