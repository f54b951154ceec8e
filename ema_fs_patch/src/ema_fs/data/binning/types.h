// Dispatches on the C API's type codes.
#ifndef EMA_FS_DATA_BINNING_TYPES_H_
#define EMA_FS_DATA_BINNING_TYPES_H_

#include <LightGBM/c_api.h>
#include <LightGBM/utils/log.h>

#include <cstdint>

namespace LightGBM::ema_fs {

// Calls body with a float or a double.
template <typename Body>
auto DispatchValueType(int type, Body body) {
  if (type == C_API_DTYPE_FLOAT32) return body(float{});
  if (type != C_API_DTYPE_FLOAT64) {
    Log::Fatal("The values of a matrix should be float32 or float64, got type code %d", type);
  }
  return body(double{});
}

// Calls body with an integer of the type of a sparse matrix's index pointers.
template <typename Body>
auto DispatchIndptrType(int type, Body body) {
  if (type == C_API_DTYPE_INT32) return body(int32_t{});
  if (type != C_API_DTYPE_INT64) {
    Log::Fatal("The index pointers of a sparse matrix should be int32 or int64, got type code %d", type);
  }
  return body(int64_t{});
}

template <typename Body>
void DispatchSparseTypes(int indptr_type, int values_type, Body body) {
  DispatchIndptrType(indptr_type, [&](auto indptr_value) {
    DispatchValueType(values_type, [&](auto value) { body(indptr_value, value); });
  });
}

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_DATA_BINNING_TYPES_H_
