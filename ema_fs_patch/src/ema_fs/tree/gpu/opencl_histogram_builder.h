#ifndef EMA_FS_TREE_GPU_OPENCL_HISTOGRAM_BUILDER_H_
#define EMA_FS_TREE_GPU_OPENCL_HISTOGRAM_BUILDER_H_

#include <LightGBM/config.h>
#include <ema_fs/tree/cpu/histogram/histogram_builder.h>

#include <memory>

namespace LightGBM::ema_fs {

// Returns a builder that runs LightGBM's OpenCL kernels on the dense columns of up to 256 values, while
// `fallback_builder` builds the others. It supports full-resolution features only. `*is_constant_hessian` is read for
// each leaf.
std::unique_ptr<HistogramBuilder> CreateOpenClBuilder(const Config& config, const BinnedData& data,
                                                      const ExecutionContext& execution,
                                                      const bool* is_constant_hessian,
                                                      std::unique_ptr<HistogramBuilder> fallback_builder);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_GPU_OPENCL_HISTOGRAM_BUILDER_H_
