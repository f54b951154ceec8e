#include <ema_fs/tree/gpu/device.h>

#include <LightGBM/utils/log.h>

#include <mutex>

namespace LightGBM::ema_fs::cl {
namespace {

void CheckStatus(Status status, const char* action) {
  if (status != 0) Log::Fatal("OpenCL failed to %s, with error %d", action, status);
}

// Calls create(arguments..., &status).
template <typename Create, typename... Arguments>
SharedHandle CreateHandle(const char* action, Status (*release)(Handle), Create create, Arguments... arguments) {
  Status status;
  const Handle handle = create(arguments..., &status);
  CheckStatus(status, action);
  return SharedHandle(handle, release);
}

// Calls query(arguments..., capacity, items, &count) twice: for the count, and for the items. Returns an empty list on
// failure.
template <typename Item, typename Count, typename Query, typename... Arguments>
std::vector<Item> QueryList(Query query, Arguments... arguments) {
  Count count = 0;
  if (query(arguments..., 0, nullptr, &count) != 0) return {};
  std::vector<Item> items(count);
  return query(arguments..., count, items.data(), nullptr) == 0 ? items : std::vector<Item>();
}

template <typename Query, typename... Arguments>
std::string QueryString(Query query, Arguments... arguments) {
  std::vector<char> characters = QueryList<char, size_t>(query, arguments...);
  characters.push_back(0);
  return characters.data();
}

Handle ChooseDevice(const Api& api, size_t platform_id, size_t device_id) {
  // Some drivers initialize on their first call, which is not thread-safe.
  static std::mutex mutex;
  const std::lock_guard<std::mutex> lock(mutex);
  const auto platforms = QueryList<Handle, uint32_t>(api.GetPlatformIDs);
  const auto list_devices = [&](Handle platform_handle, uint64_t type) {
    return QueryList<Handle, uint32_t>(api.GetDeviceIDs, platform_handle, type);
  };
  if (platform_id < platforms.size()) {
    const auto platform_devices = list_devices(platforms[platform_id], kDeviceTypeAll);
    if (device_id < platform_devices.size()) return platform_devices[device_id];
  }
  for (uint64_t type : {kDeviceTypeGpu, kDeviceTypeAll}) {
    for (Handle candidate : platforms) {
      if (const auto matching_devices = list_devices(candidate, type); !matching_devices.empty()) {
        return matching_devices[0];
      }
    }
  }
  throw std::runtime_error("No OpenCL device found. device_type=gpu requires a device with an OpenCL driver");
}

}  // namespace

Device::Device(int platform_id, int device_id)
    : device_(ChooseDevice(api_, platform_id, device_id)),
      context_(CreateHandle("create a context", api_.ReleaseContext, api_.CreateContext, nullptr, 1, &device_, nullptr,
                            nullptr)),
      queue_(CreateHandle("create a command queue", api_.ReleaseCommandQueue, api_.CreateCommandQueue, context_.get(),
                          device_, 0)) {
  size_t max_group_size;
  CheckStatus(api_.GetDeviceInfo(device_, kDeviceMaxWorkGroupSize, sizeof(max_group_size), &max_group_size, nullptr),
              "query the maximum work-group size");
  if (max_group_size < kWorkGroupSize) {
    Log::Fatal("The OpenCL kernels need a work-group size of %zu, but the device %s allows %zu. Use device_type=cpu.",
               kWorkGroupSize, GetDescription().c_str(), max_group_size);
  }
}

std::string Device::GetDescription() const {
  return QueryString(api_.GetDeviceInfo, device_, kDeviceName) +
         ", Vendor: " + QueryString(api_.GetDeviceInfo, device_, kDeviceVendor);
}

uint64_t Device::GetGlobalMemorySize() const {
  uint64_t num_bytes;
  CheckStatus(api_.GetDeviceInfo(device_, kDeviceGlobalMemSize, sizeof(num_bytes), &num_bytes, nullptr),
              "query the global memory size");
  return num_bytes;
}

SharedHandle Device::CreateBuffer(size_t num_bytes) const {
  return CreateHandle("allocate memory on the device", api_.ReleaseMemObject, api_.CreateBuffer, context_.get(),
                      kMemReadWrite, num_bytes, nullptr);
}

SharedHandle Device::AllocatePinnedMemory(size_t num_bytes) const {
  const SharedHandle buffer = CreateHandle("allocate memory on the host", api_.ReleaseMemObject, api_.CreateBuffer,
                                           context_.get(), kMemReadWrite | kMemAllocHostPtr, num_bytes, nullptr);
  Status status;
  void* memory =
      api_.EnqueueMapBuffer(queue_.get(), buffer.get(), 1, kMapReadWrite, 0, num_bytes, 0, nullptr, nullptr, &status);
  CheckStatus(status, "map memory");
  return SharedHandle(memory, [this, buffer](void* mapped) {
    api_.EnqueueUnmapMemObject(queue_.get(), buffer.get(), mapped, 0, nullptr, nullptr);
  });
}

void Device::EnqueueWrite(const SharedHandle& buffer, size_t offset, size_t num_bytes, const void* source) const {
  CheckStatus(api_.EnqueueWriteBuffer(queue_.get(), buffer.get(), 0, offset, num_bytes, source, 0, nullptr, nullptr),
              "copy to the device");
}

void Device::EnqueueRead(const SharedHandle& buffer, size_t num_bytes, void* destination) const {
  CheckStatus(api_.EnqueueReadBuffer(queue_.get(), buffer.get(), 0, 0, num_bytes, destination, 0, nullptr, nullptr),
              "copy from the device");
}

void Device::EnqueueKernel(const char* source, const std::string& name, const std::string& options,
                           std::array<size_t, 2> global_work_size, const std::vector<Argument>& arguments) {
  SharedHandle& kernel = kernels_[name + options];
  if (!kernel) {
    Log::Debug("Compiling OpenCL kernel %s with %s", name.c_str(), options.c_str());
    const SharedHandle program = CreateHandle("load a program", api_.ReleaseProgram, api_.CreateProgramWithSource,
                                              context_.get(), 1, &source, nullptr);
    if (api_.BuildProgram(program.get(), 1, &device_, options.c_str(), nullptr, nullptr) != 0) {
      throw std::runtime_error("Cannot build GPU program " + name + " with " + options + ":\n" +
                               QueryString(api_.GetProgramBuildInfo, program.get(), device_, kProgramBuildLog));
    }
    kernel = CreateHandle("create a kernel", api_.ReleaseKernel, api_.CreateKernel, program.get(), name.c_str());
  }
  for (uint32_t i = 0; i < arguments.size(); ++i) {
    CheckStatus(api_.SetKernelArg(kernel.get(), i, arguments[i].size, &arguments[i].handle), "set a kernel's argument");
  }
  const size_t local_work_size[] = {kWorkGroupSize, 1};
  CheckStatus(api_.EnqueueNDRangeKernel(queue_.get(), kernel.get(), global_work_size[1] > 1 ? 2 : 1, nullptr,
                                        global_work_size.data(), local_work_size, 0, nullptr, nullptr),
              "enqueue a kernel");
}

void Device::Flush() const { CheckStatus(api_.Flush(queue_.get()), "flush the command queue"); }
void Device::Finish() const { CheckStatus(api_.Finish(queue_.get()), "finish the command queue"); }

}  // namespace LightGBM::ema_fs::cl
