#include <ema_fs/tree/gpu/api.h>

#include <LightGBM/utils/log.h>

#include <type_traits>

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

namespace LightGBM::ema_fs::cl {
namespace {

#if defined(_WIN32)
constexpr const char* kLibraryName = "OpenCL.dll";
#elif defined(__APPLE__)
constexpr const char* kLibraryName = "/System/Library/Frameworks/OpenCL.framework/OpenCL";
#else
constexpr const char* kLibraryName = "libOpenCL.so.1";
#endif

void* LoadFunction(const char* name) {
#ifdef _WIN32
  const HMODULE library = LoadLibraryExA(kLibraryName, nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
  void* function = library ? reinterpret_cast<void*>(GetProcAddress(library, name)) : nullptr;
#else
  void* library = dlopen(kLibraryName, RTLD_NOW);
  void* function = library ? dlsym(library, name) : nullptr;
#endif
  if (!function) Log::Fatal("device_type=gpu needs an OpenCL driver, but %s was not found in %s", name, kLibraryName);
  return function;
}

Api LoadApi() {
  Api api;
#define EMA_FS_LOAD_FUNCTION(name) api.name = reinterpret_cast<decltype(api.name)>(LoadFunction("cl" #name))
  EMA_FS_LOAD_FUNCTION(GetPlatformIDs);
  EMA_FS_LOAD_FUNCTION(GetDeviceIDs);
  EMA_FS_LOAD_FUNCTION(GetDeviceInfo);
  EMA_FS_LOAD_FUNCTION(CreateContext);
  EMA_FS_LOAD_FUNCTION(CreateCommandQueue);
  EMA_FS_LOAD_FUNCTION(CreateBuffer);
  EMA_FS_LOAD_FUNCTION(CreateProgramWithSource);
  EMA_FS_LOAD_FUNCTION(BuildProgram);
  EMA_FS_LOAD_FUNCTION(GetProgramBuildInfo);
  EMA_FS_LOAD_FUNCTION(CreateKernel);
  EMA_FS_LOAD_FUNCTION(SetKernelArg);
  EMA_FS_LOAD_FUNCTION(EnqueueNDRangeKernel);
  EMA_FS_LOAD_FUNCTION(EnqueueWriteBuffer);
  EMA_FS_LOAD_FUNCTION(EnqueueReadBuffer);
  EMA_FS_LOAD_FUNCTION(EnqueueMapBuffer);
  EMA_FS_LOAD_FUNCTION(EnqueueUnmapMemObject);
  EMA_FS_LOAD_FUNCTION(Flush);
  EMA_FS_LOAD_FUNCTION(Finish);
  EMA_FS_LOAD_FUNCTION(ReleaseContext);
  EMA_FS_LOAD_FUNCTION(ReleaseCommandQueue);
  EMA_FS_LOAD_FUNCTION(ReleaseMemObject);
  EMA_FS_LOAD_FUNCTION(ReleaseProgram);
  EMA_FS_LOAD_FUNCTION(ReleaseKernel);
#undef EMA_FS_LOAD_FUNCTION
  return api;
}

}  // namespace

const Api& GetApi() {
#ifdef EMA_FS_WITHOUT_OPENCL
  Log::Fatal("device_type=gpu is not enabled in this build, which was configured with USE_GPU=OFF");
#endif
  static const Api api = LoadApi();
  return api;
}

}  // namespace LightGBM::ema_fs::cl
