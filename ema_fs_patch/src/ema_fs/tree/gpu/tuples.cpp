#include <ema_fs/tree/gpu/tuples.h>

#include <ema_fs/common/execution_context.h>

#include <algorithm>
#include <string>

namespace LightGBM::ema_fs {
namespace {

// An unused lane gets the row index, so that its atomic additions do not all contend for one bin.
constexpr const char* kCompactSource = R"(
  #define BITS (32 / LANES)
  __kernel void compact(__global const uint* input, __global const int* source_slots, uint num_rows,
                        __global uint* output) {
    const uint row = get_global_id(0), tuple = get_global_id(1);
    if (row >= num_rows) return;
    uint word = 0;
    for (int lane = 0; lane < LANES; ++lane) {
      const int source_slot = source_slots[tuple * LANES + lane];
      const uint bin =
          source_slot < 0 ? row : input[(size_t)(source_slot / LANES) * num_rows + row] >> (source_slot % LANES * BITS);
      word |= (bin & ((1u << BITS) - 1)) << (lane * BITS);
    }
    output[(size_t)tuple * num_rows + row] = word;
  })";

}  // namespace

FeatureTuples::FeatureTuples(const ExecutionContext& execution, const BinnedData& data, cl::Device* device)
    : data_(data), device_(*device), source_slots_(data.num_columns(), -1) {
  std::vector<int> columns;
  for (int index = 0; index < data.num_columns(); ++index) {
    const BinColumn& column = data.column(index);
    if (!column.is_dense() || column.num_values > 256) continue;
    source_slots_[index] = static_cast<int>(columns.size());
    columns.push_back(index);
    while (static_cast<uint32_t>(num_bins_) < column.num_values) num_bins_ *= 4;
  }
  max_tuples_ = DivideRoundUp(static_cast<int>(columns.size()), num_lanes());
  // The kernels index words with 32-bit integers.
  if (int64_t{max_tuples_} * data.num_rows() > std::numeric_limits<int32_t>::max()) {
    Log::Fatal("The binned data (%d feature tuples of %d rows) exceeds the 8 GB limit of device_type=gpu", max_tuples_,
               data.num_rows());
  }
  if (!columns.empty()) UploadColumns(execution, columns);
}

int FeatureTuples::GetBinMultiplier(int column) const {
  int bin_multiplier = 1;
  while (2 * bin_multiplier * data_.column(column).num_values <= static_cast<uint32_t>(num_bins_)) bin_multiplier *= 2;
  return bin_multiplier;
}

// The kernels read up to one work group's rows past the end of a short tuple.
size_t FeatureTuples::ComputeBufferSize(int num_tuples) const {
  return (static_cast<size_t>(num_tuples) * data_.num_rows() + cl::Device::kWorkGroupSize) * sizeof(uint32_t);
}

void FeatureTuples::UploadColumns(const ExecutionContext& execution, const std::vector<int>& columns) {
  full_buffer_ = device_.CreateBuffer(ComputeBufferSize(max_tuples_));
  const size_t num_bytes = sizeof(uint32_t) * data_.num_rows();
  const cl::SharedHandle pinned = device_.AllocatePinnedMemory(num_bytes);
  auto* words = static_cast<uint32_t*>(pinned.get());
  for (int tuple = 0; tuple < max_tuples_; ++tuple) {
    execution.ParallelForRanges(data_.num_rows(), num_lanes(), [&](data_size_t begin, data_size_t end) {
      std::fill(words + begin, words + end, 0);
      for (int lane = 0; lane < num_lanes(); ++lane) {
        const size_t slot = tuple * num_lanes() + lane;
        const uint32_t shift = lane * 32 / num_lanes(),
                       bin_multiplier = slot < columns.size() ? GetBinMultiplier(columns[slot]) : num_bins_;
        for (data_size_t row = begin; row < end; ++row) words[row] |= ((row + lane) & (bin_multiplier - 1)) << shift;
        if (slot >= columns.size()) continue;
        DispatchValueReader(data_.column(columns[slot]), [=](auto read) {
          for (data_size_t row = begin; row < end; ++row) words[row] |= read(row) * bin_multiplier << shift;
        });
      }
    });
    device_.EnqueueWrite(full_buffer_, tuple * num_bytes, num_bytes, words);
    device_.Finish();
  }
}

void FeatureTuples::SelectColumns(const std::vector<int>& columns) {
  slots_ = source_slots_;
  num_tuples_ = DivideRoundUp(static_cast<int>(columns.size()), num_lanes());
  // If a compact copy does not fit in device memory, use the full buffer. A quarter of the memory is reserved for
  // gradients and histograms.
  if (num_tuples_ > 0 &&
      ComputeBufferSize(max_tuples_) + ComputeBufferSize(num_tuples_) > device_.GetGlobalMemorySize() / 4 * 3) {
    num_tuples_ = max_tuples_;
  }
  Log::Debug("OpenCL kernels run on %d of %d feature tuples", num_tuples_, max_tuples_);
  if (num_tuples_ == 0 || num_tuples_ == max_tuples_) return;

  std::vector<int32_t> source_slots(num_tuples_ * num_lanes(), -1);
  for (size_t slot = 0; slot < columns.size(); ++slot) {
    source_slots[slot] = std::exchange(slots_[columns[slot]], static_cast<int>(slot));
  }
  if (compact_capacity_ < num_tuples_) {
    compact_buffer_.reset();
    compact_buffer_ = device_.CreateBuffer(ComputeBufferSize(compact_capacity_ = num_tuples_));
  }
  const cl::SharedHandle source_slot_buffer = device_.CreateBuffer(source_slots.size() * sizeof(int32_t));
  device_.EnqueueWrite(source_slot_buffer, 0, source_slots.size() * sizeof(int32_t), source_slots.data());
  const size_t num_padded_rows =
      DivideRoundUp<size_t>(data_.num_rows(), cl::Device::kWorkGroupSize) * cl::Device::kWorkGroupSize;
  device_.EnqueueKernel(kCompactSource, "compact", "-D LANES=" + std::to_string(num_lanes()),
                        {num_padded_rows, static_cast<size_t>(num_tuples_)},
                        {full_buffer_, source_slot_buffer, data_.num_rows(), compact_buffer_});
  device_.Finish();
}

}  // namespace LightGBM::ema_fs
