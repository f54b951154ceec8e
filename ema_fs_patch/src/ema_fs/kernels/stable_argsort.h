#ifndef EMA_FS_KERNELS_STABLE_ARGSORT_H_
#define EMA_FS_KERNELS_STABLE_ARGSORT_H_

#include <ema_fs/kernels/kernels.h>

#include <vector>

namespace LightGBM::ema_fs {

// Writes the indices of `keys` to `order`, in stable ascending order of key. It may append padding to `keys`.
void StableArgsort(const Kernels& kernels, std::vector<double>* keys, int* order);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_KERNELS_STABLE_ARGSORT_H_
