#ifndef EMA_FS_TREE_GPU_DEVICE_H_
#define EMA_FS_TREE_GPU_DEVICE_H_

#include <ema_fs/tree/gpu/api.h>

#include <array>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace LightGBM::ema_fs::cl {

// A reference-counted OpenCL object or memory mapping.
using SharedHandle = std::shared_ptr<void>;

// One device and its in-order command queue. Errors throw.
class Device {
 public:
  // If the IDs match no device, uses the first GPU, or else the first device of any type.
  Device(int platform_id, int device_id);
  ~Device() { api_.Finish(queue_.get()); }

  std::string GetDescription() const;
  uint64_t GetGlobalMemorySize() const;

  SharedHandle CreateBuffer(size_t num_bytes) const;
  // Page-locked host memory, for fast transfers. It must not outlive the Device.
  SharedHandle AllocatePinnedMemory(size_t num_bytes) const;

  // These are asynchronous. The host memory must not be modified or freed before Finish.
  void EnqueueWrite(const SharedHandle& buffer, size_t offset, size_t num_bytes, const void* source) const;
  void EnqueueRead(const SharedHandle& buffer, size_t num_bytes, void* destination) const;

  // A kernel is compiled on its first launch with the given options. Work groups have kWorkGroupSize items in the first
  // dimension.
  static constexpr size_t kWorkGroupSize = 256;
  struct Argument {
    Argument(const SharedHandle& buffer) : handle(buffer.get()), size(sizeof(Handle)) {}
    Argument(int32_t value) : integer(value), size(sizeof(value)) {}
    Argument(float value) : real(value), size(sizeof(value)) {}

    union {
      Handle handle;
      int32_t integer;
      float real;
    };
    size_t size;
  };
  void EnqueueKernel(const char* source, const std::string& name, const std::string& options,
                     std::array<size_t, 2> global_work_size, const std::vector<Argument>& arguments);

  void Flush() const;
  void Finish() const;

 private:
  const Api& api_ = GetApi();
  Handle device_;
  SharedHandle context_, queue_;
  std::map<std::string, SharedHandle> kernels_;
};

}  // namespace LightGBM::ema_fs::cl

#endif  // EMA_FS_TREE_GPU_DEVICE_H_
