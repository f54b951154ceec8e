#include "bindings.h"

PYBIND11_MODULE(ema_fs_native, module) {
  LightGBM::ema_fs::BindKernels(module);
  LightGBM::ema_fs::BindPolicy(module);
  LightGBM::ema_fs::BindTreeComponents(module);
}
