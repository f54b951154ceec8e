#ifndef EMA_FS_TREE_PHASE_TIMER_H_
#define EMA_FS_TREE_PHASE_TIMER_H_

#include <LightGBM/utils/log.h>

#include <array>
#include <chrono>
#include <utility>

namespace LightGBM::ema_fs {

// Measures the phases of a tree for the log at verbosity=2. It reads no clock otherwise.
class PhaseTimer {
 public:
  enum Phase { kOther, kSetup, kSearch, kRefine, kPartition, kNumPhases };

  void BeginTree(bool is_enabled) {
    is_enabled_ = is_enabled;
    milliseconds_ = {};
    if (is_enabled) phase_start_ = Clock::now();
  }

  template <typename Body>
  void TimePhase(Phase phase, Body body) {
    EndPhase(kOther);
    body();
    EndPhase(phase);
  }

  void LogTimes() {
    EndPhase(kOther);
    Log::Debug(
        "Milliseconds for the tree: setup %.3f, histograms and search %.3f, refinement %.3f, partition %.3f, other "
        "%.3f",
        milliseconds_[kSetup], milliseconds_[kSearch], milliseconds_[kRefine], milliseconds_[kPartition],
        milliseconds_[kOther]);
  }

 private:
  using Clock = std::chrono::steady_clock;

  void EndPhase(Phase phase) {
    if (!is_enabled_) return;
    const Clock::time_point start = std::exchange(phase_start_, Clock::now());
    milliseconds_[phase] += std::chrono::duration<double, std::milli>(phase_start_ - start).count();
  }

  bool is_enabled_ = false;
  Clock::time_point phase_start_;
  std::array<double, kNumPhases> milliseconds_ = {};
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_PHASE_TIMER_H_
