#include <ema_fs/predict/interrupt.h>

#include <stdexcept>

namespace LightGBM::ema_fs {
namespace {

// The Python callback must acquire the GIL, so a prediction shorter than this interval never calls it.
constexpr std::chrono::milliseconds kPollInterval(100);

std::atomic<InterruptCallback> interrupt_callback{nullptr};

}  // namespace

void SetInterruptCallback(InterruptCallback callback) { interrupt_callback = callback; }

void InterruptPoller::Poll() {
  const InterruptCallback callback = interrupt_callback;
  if (callback && std::this_thread::get_id() == calling_thread_) {
    if (const auto now = std::chrono::steady_clock::now(); now >= next_poll_) {
      if (next_poll_.time_since_epoch().count() != 0 && callback()) is_interrupted_ = true;
      next_poll_ = now + kPollInterval;
    }
  }
  // lightgbm._hooks.prediction matches this message.
  if (is_interrupted_) throw std::runtime_error("The prediction was interrupted");
}

}  // namespace LightGBM::ema_fs
