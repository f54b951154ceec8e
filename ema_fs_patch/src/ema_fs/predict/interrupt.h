#ifndef EMA_FS_PREDICT_INTERRUPT_H_
#define EMA_FS_PREDICT_INTERRUPT_H_

#include <atomic>
#include <chrono>
#include <thread>

namespace LightGBM::ema_fs {

// Returns nonzero to cancel the prediction. It is called on the thread that requested the prediction.
using InterruptCallback = int (*)();
void SetInterruptCallback(InterruptCallback callback);

// Polls the InterruptCallback during one prediction. Thread-safe.
class InterruptPoller {
 public:
  // Throws in every thread once the callback has returned nonzero.
  void Poll();

 private:
  const std::thread::id calling_thread_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point next_poll_ = {};
  std::atomic<bool> is_interrupted_{false};
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_PREDICT_INTERRUPT_H_
