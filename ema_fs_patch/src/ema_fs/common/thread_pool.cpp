#include <ema_fs/common/thread_pool.h>

#include <ema_fs/common/integer_math.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

namespace LightGBM::ema_fs {
namespace {

// The number of queues that a worker drains, starting with its local one. Polling all would be quadratic in threads.
constexpr int kNumQueuesPerWorker = 4;
// The number of polls after which a waiting thread yields, and after which an idle worker sleeps.
constexpr int kMaxSpinPolls = 256;
constexpr int kMaxYieldPolls = 8192;

void BackOff(int64_t num_polls, bool may_sleep) {
  if (num_polls > kMaxYieldPolls && may_sleep) return std::this_thread::sleep_for(std::chrono::microseconds(50));
  if (num_polls > kMaxSpinPolls) return std::this_thread::yield();
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

}  // namespace

void ThreadPool::RunWorkerLoop(int thread) {
  Worker& worker = workers_[thread];
  for (int64_t num_polls = 0;; ++num_polls) {
    State state = worker.state.load(std::memory_order_acquire);
    if (state == kShutdown) return;
    if (state == kAssigned && worker.state.compare_exchange_strong(state, kRunning, std::memory_order_acquire)) {
      DrainQueues(thread, std::min(worker.num_loop_threads, kNumQueuesPerWorker));
      worker.state.store(kIdle, std::memory_order_release);
      num_polls = 0;
    }
    BackOff(num_polls, true);
  }
}

void ThreadPool::Shutdown() {
  for (Worker& worker : workers_) worker.state.store(kShutdown, std::memory_order_release);
}

void ThreadPool::DrainQueues(int thread, int num_queues) {
  const Worker& worker = workers_[thread];
  try {
    for (int offset = 0; offset < num_queues; ++offset) {
      Worker& queue = workers_[(thread + offset) % worker.num_loop_threads];
      while (queue.next_task.load(std::memory_order_relaxed) < queue.end_task) {
        const int task = queue.next_task.fetch_add(1, std::memory_order_relaxed);
        if (task < queue.end_task) (*worker.function)(task, thread);
      }
    }
  } catch (...) {
    const std::lock_guard lock(exception_mutex_);
    if (!exception_) exception_ = std::current_exception();
  }
}

void ThreadPool::RunTasks(int num_tasks, int num_threads, const TaskFunction& function) {
  is_in_loop_ = true;
  for (int thread = 0; thread < num_threads; ++thread) {
    Worker& worker = workers_[thread];
    const auto [begin, end] = GetPartRange(num_tasks, thread, num_threads);
    worker.next_task.store(begin, std::memory_order_relaxed);
    worker.end_task = end;
    worker.num_loop_threads = num_threads;
    worker.function = &function;
  }
  for (int thread = 1; thread < num_threads; ++thread) {
    workers_[thread].state.store(kAssigned, std::memory_order_release);
  }
  DrainQueues(0, num_threads);
  for (int thread = 1; thread < num_threads; ++thread) {
    std::atomic<State>& state = workers_[thread].state;
    State expected = kAssigned;
    if (state.compare_exchange_strong(expected, kIdle, std::memory_order_acquire)) continue;
    for (int64_t num_polls = 0; state.load(std::memory_order_acquire) != kIdle; ++num_polls) BackOff(num_polls, false);
  }
  is_in_loop_ = false;
  if (exception_) std::rethrow_exception(std::exchange(exception_, nullptr));
}

}  // namespace LightGBM::ema_fs
