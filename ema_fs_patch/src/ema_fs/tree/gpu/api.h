// The subset of OpenCL 1.1 that is used. The driver library is loaded on first use, so neither the build nor CPU
// training requires it. Names and constants are those of the OpenCL specification.
#ifndef EMA_FS_TREE_GPU_API_H_
#define EMA_FS_TREE_GPU_API_H_

#include <cstddef>
#include <cstdint>

namespace LightGBM::ema_fs::cl {

using Handle = void*;
using Status = int32_t;

constexpr uint64_t kDeviceTypeGpu = 1 << 2, kDeviceTypeAll = 0xffffffff;
constexpr uint32_t kDeviceMaxWorkGroupSize = 0x1004, kDeviceGlobalMemSize = 0x101f, kDeviceName = 0x102b,
                   kDeviceVendor = 0x102c;
constexpr uint32_t kProgramBuildLog = 0x1183;
constexpr uint64_t kMemReadWrite = 1, kMemAllocHostPtr = 1 << 4;
constexpr uint64_t kMapReadWrite = 3;

struct Api {
  Status (*GetPlatformIDs)(uint32_t, Handle*, uint32_t*);
  Status (*GetDeviceIDs)(Handle, uint64_t, uint32_t, Handle*, uint32_t*);
  Status (*GetDeviceInfo)(Handle, uint32_t, size_t, void*, size_t*);
  Handle (*CreateContext)(const intptr_t*, uint32_t, const Handle*, void*, void*, Status*);
  Handle (*CreateCommandQueue)(Handle, Handle, uint64_t, Status*);
  Handle (*CreateBuffer)(Handle, uint64_t, size_t, void*, Status*);
  Handle (*CreateProgramWithSource)(Handle, uint32_t, const char**, const size_t*, Status*);
  Status (*BuildProgram)(Handle, uint32_t, const Handle*, const char*, void*, void*);
  Status (*GetProgramBuildInfo)(Handle, Handle, uint32_t, size_t, void*, size_t*);
  Handle (*CreateKernel)(Handle, const char*, Status*);
  Status (*SetKernelArg)(Handle, uint32_t, size_t, const void*);
  Status (*EnqueueNDRangeKernel)(Handle, Handle, uint32_t, const size_t*, const size_t*, const size_t*, uint32_t,
                                 const Handle*, Handle*);
  Status (*EnqueueWriteBuffer)(Handle, Handle, uint32_t, size_t, size_t, const void*, uint32_t, const Handle*, Handle*);
  Status (*EnqueueReadBuffer)(Handle, Handle, uint32_t, size_t, size_t, void*, uint32_t, const Handle*, Handle*);
  void* (*EnqueueMapBuffer)(Handle, Handle, uint32_t, uint64_t, size_t, size_t, uint32_t, const Handle*, Handle*,
                            Status*);
  Status (*EnqueueUnmapMemObject)(Handle, Handle, void*, uint32_t, const Handle*, Handle*);
  Status (*Flush)(Handle);
  Status (*Finish)(Handle);
  Status (*ReleaseContext)(Handle);
  Status (*ReleaseCommandQueue)(Handle);
  Status (*ReleaseMemObject)(Handle);
  Status (*ReleaseProgram)(Handle);
  Status (*ReleaseKernel)(Handle);
};

// Throws if there is no driver.
const Api& GetApi();

}  // namespace LightGBM::ema_fs::cl

#endif  // EMA_FS_TREE_GPU_API_H_
