#include <LightGBM/utils/log.h>
#include <ema_fs/kernels/kernels.h>

#include <atomic>
#include <cstdlib>
#include <string>

namespace LightGBM::ema_fs {
namespace {

// getenv races with setenv in any other thread, so it is called only while the library loads.
const std::string kInitialMaxBits = std::getenv("EMA_FS_VECTOR_BITS") ? std::getenv("EMA_FS_VECTOR_BITS") : "";

std::atomic<const Kernels*> selected_kernels{nullptr};

}  // namespace

void SetMaxVectorBits(std::string_view max_bits) {
  if (max_bits.empty()) max_bits = "512";
  if (max_bits != "128" && max_bits != "256" && max_bits != "512") {
    Log::Fatal("EMA_FS_VECTOR_BITS should be 128, 256 or 512, got \"%s\"", std::string(max_bits).c_str());
  }
  const Kernels* kernels = &kKernels128;
#ifdef __x86_64__
  const bool has_avx512 =
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
  if (max_bits != "128" && __builtin_cpu_supports("avx2")) kernels = &kKernels256;
  if (max_bits == "512" && has_avx512) kernels = &kKernels512;
#endif
  selected_kernels.store(kernels, std::memory_order_relaxed);
}

const Kernels& GetKernels() {
  if (!selected_kernels.load(std::memory_order_relaxed)) SetMaxVectorBits(kInitialMaxBits);
  return *selected_kernels.load(std::memory_order_relaxed);
}

}  // namespace LightGBM::ema_fs
