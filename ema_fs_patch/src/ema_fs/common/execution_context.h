#ifndef EMA_FS_COMMON_EXECUTION_CONTEXT_H_
#define EMA_FS_COMMON_EXECUTION_CONTEXT_H_

#include <ema_fs/common/integer_math.h>
#include <ema_fs/common/thread_pool.h>

#include <algorithm>
#include <functional>
#include <tuple>

namespace LightGBM::ema_fs {

// The threads of one booster or API call. Every parallel loop in ema_fs runs on a context that its caller passes in.
class ExecutionContext {
 public:
  // The nanoseconds of work that amortize one more thread: one that spins in a pool, and one that must be woken up.
  static constexpr double kMinCostPerPooledThread = 1500;
  static constexpr double kMinCostPerSleepingThread = 7500;

  // `num_threads` follows LightGBM's parameter: OpenMP's default unless positive, and limited by LGBM_SetMaxThreads.
  explicit ExecutionContext(int num_threads);

  // For code that LightGBM calls without a Config, after it has set the thread count of the process.
  static ExecutionContext FromProcessSettings();

  int num_threads() const { return num_threads_; }

  // The maximum number of threads that a loop can use now, which is limited by the thread pool if there is one.
  int GetMaxThreads() const { return pool_ ? pool_->num_available_threads() : num_threads_; }

  int GetNumThreadsForCost(double nanoseconds) const {
    const double num_threads = nanoseconds / (pool_ ? kMinCostPerPooledThread : kMinCostPerSleepingThread);
    return num_threads < 2 ? 1 : static_cast<int>(std::min<double>(num_threads, GetMaxThreads()));
  }

  // Calls `body` on this thread. Meanwhile the context's loops run on a pool of `pool_size` spinning threads.
  void RunWithThreadPool(int pool_size, const std::function<void()>& body);

  // Calls body(task, thread) for each task in [0, num_tasks), where thread < num_threads. Each thread starts on a
  // separate contiguous range, so loops that order their data identically find it in the same core's cache.
  template <typename Body>
  void ParallelFor(int num_tasks, int num_threads, Body body) const {
    num_threads = std::min({num_threads, num_tasks, GetMaxThreads()});
    if (num_threads > 1) return RunTasks(num_tasks, num_threads, std::ref(body));
    for (int task = 0; task < num_tasks; ++task) body(task, 0);
  }

  // Calls body(begin, end) on equal ranges of [0, count).
  template <typename Body>
  void ParallelForRanges(int count, double nanoseconds_per_item, Body body) const {
    const int num_parts = GetNumThreadsForCost(count * nanoseconds_per_item);
    ParallelFor(num_parts, num_parts, [&](int part, int) { std::apply(body, GetPartRange(count, part, num_parts)); });
  }

 private:
  void RunTasks(int num_tasks, int num_threads, const ThreadPool::TaskFunction& function) const;

  int num_threads_;
  ThreadPool* pool_ = nullptr;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_COMMON_EXECUTION_CONTEXT_H_
