// Process-wide settings and declarations, for the Python package.
#include <LightGBM/config.h>
#include <LightGBM/utils/json11.h>
#include <ema_fs/c_api/results.h>
#include <ema_fs/kernels/kernels.h>
#include <ema_fs/predict/interrupt.h>

namespace LightGBM::ema_fs {

// Returns a JSON object with the declared type of each parameter.
LIGHTGBM_C_EXPORT int LGBM_EmaFsGetParameterTypes(const char** out_json) {
  return TranslateExceptions(
      [&] { *out_json = StoreThreadLocalString(json11_internal_lightgbm::Json(Config::ParameterTypes()).dump()); });
}

// `max_bits` is the value of the environment variable EMA_FS_VECTOR_BITS.
LIGHTGBM_C_EXPORT int LGBM_EmaFsSetMaxVectorBits(const char* max_bits) {
  return TranslateExceptions([&] { SetMaxVectorBits(max_bits); });
}

// A long prediction calls `callback` ten times per second, and fails once it returns nonzero.
LIGHTGBM_C_EXPORT int LGBM_EmaFsSetInterruptCallback(int (*callback)()) {
  SetInterruptCallback(callback);
  return 0;
}

}  // namespace LightGBM::ema_fs
