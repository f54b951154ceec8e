// Compiled once for each value of EMA_FS_VECTOR_BITS, with that instruction set. Therefore only the Kernels object may
// have external linkage, here and in these headers, and no inline standard library function may be called.
#if EMA_FS_VECTOR_BITS == 128 || defined(__x86_64__)

#include <ema_fs/kernels/binning.h>
#include <ema_fs/kernels/gradients.h>
#include <ema_fs/kernels/histograms.h>
#include <ema_fs/kernels/kernels.h>
#include <ema_fs/kernels/lambdarank.h>
#include <ema_fs/kernels/row_packing.h>
#include <ema_fs/kernels/shap.h>
#include <ema_fs/kernels/threshold_scan.h>
#include <ema_fs/kernels/tree_program.h>

namespace LightGBM::ema_fs {

const Kernels EMA_FS_KERNELS = {EMA_FS_VECTOR_BITS,
                                TransposeRows,
                                CompactNonzeroValues,
                                FindBins,
                                NarrowCodes,
                                ComputeExpGradients,
                                ComputeSoftmaxGradients,
                                ComputeLambdarankGradients,
                                CoarsenBins,
                                InterleaveColumns,
                                AddMarginalHistograms,
                                TransposeHistograms,
                                SubtractHistograms,
                                ScanThresholds,
                                ComputeRanks,
                                ExecuteSplits,
                                CompareRows,
                                ComputeShapValues};

}  // namespace LightGBM::ema_fs

#endif
