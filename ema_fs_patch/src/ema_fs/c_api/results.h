// Helpers that return errors and strings from C API functions.
#ifndef EMA_FS_C_API_RESULTS_H_
#define EMA_FS_C_API_RESULTS_H_

#include <ema_fs/c_api/upstream_hooks.h>

#include <exception>
#include <string>
#include <utility>

namespace LightGBM::ema_fs {

// Calls `body`. Returns 0, or -1 after storing the exception's message for LGBM_GetLastError.
template <typename Body>
int TranslateExceptions(Body body) {
  try {
    body();
    return 0;
  } catch (const std::exception& error) {
    SetLastError(error.what());
  } catch (const std::string& message) {
    SetLastError(message.c_str());
  } catch (...) {
    SetLastError("unknown exception");
  }
  return -1;
}

// The result is valid until this thread's next call.
inline const char* StoreThreadLocalString(std::string value) {
  static thread_local std::string stored;
  return (stored = std::move(value)).c_str();
}

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_C_API_RESULTS_H_
