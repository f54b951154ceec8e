#ifndef EMA_FS_COMMON_THREAD_POOL_H_
#define EMA_FS_COMMON_THREAD_POOL_H_

#include <atomic>
#include <exception>
#include <functional>
#include <mutex>
#include <vector>

namespace LightGBM::ema_fs {

// Worker threads that spin between many short parallel loops. It does not create threads: its owner calls
// RunWorkerLoop on each, as ExecutionContext does in one OpenMP region.
//
// The owning thread publishes each loop and executes tasks too. It then cancels the assignments that no worker claimed,
// so a descheduled worker cannot block it. Results must therefore not depend on which thread executes a task.
class ThreadPool {
 public:
  using TaskFunction = std::function<void(int task, int thread)>;

  // `num_threads` includes the owning thread, whose index is 0.
  explicit ThreadPool(int num_threads) : workers_(num_threads) {}

  // The threads available to a loop. Inside a task that is 1, so nested loops are serial.
  int num_available_threads() const { return is_in_loop_ ? 1 : static_cast<int>(workers_.size()); }

  // Executes tasks as worker `thread` until Shutdown.
  void RunWorkerLoop(int thread);
  void Shutdown();

  // Divides the tasks [0, num_tasks) evenly and in order among `num_threads`, which then steal from each other.
  // Rethrows the first exception of a task. Only the owning thread may call it.
  void RunTasks(int num_tasks, int num_threads, const TaskFunction& function);

 private:
  enum State { kIdle, kAssigned, kRunning, kShutdown };

  struct alignas(64) Worker {
    std::atomic<State> state{kIdle};
    std::atomic<int> next_task{0};
    int end_task = 0;
    int num_loop_threads = 0;
    const TaskFunction* function = nullptr;
  };

  void DrainQueues(int thread, int num_queues);

  std::vector<Worker> workers_;
  alignas(64) bool is_in_loop_ = false;
  std::mutex exception_mutex_;
  std::exception_ptr exception_;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_COMMON_THREAD_POOL_H_
