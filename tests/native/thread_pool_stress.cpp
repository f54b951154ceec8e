// Runs many short loops on a ThreadPool, for ThreadSanitizer. All data is unsynchronized except by the pool.
// Arguments: the thread count, and optionally "race", which adds a data race to show that one would be reported.
#include <ema_fs/common/thread_pool.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace {

using LightGBM::ema_fs::ThreadPool;

void CheckCondition(bool condition, const char* expectation) {
  if (condition) return;
  std::fprintf(stderr, "Expected that %s\n", expectation);
  std::_Exit(1);
}

void CheckEachTaskRunsOnce(ThreadPool* pool, int num_tasks, int num_threads) {
  std::vector<int> num_calls_by_task(num_tasks), num_calls_by_thread(num_threads);
  pool->RunTasks(num_tasks, num_threads, [&](int task, int thread) {
    ++num_calls_by_task.at(task);
    ++num_calls_by_thread.at(thread);
    CheckCondition(pool->num_available_threads() == 1, "a nested loop is serial");
    if (task % 8 == 0) std::this_thread::yield();
  });
  CheckCondition(std::count(num_calls_by_task.begin(), num_calls_by_task.end(), 1) == num_tasks, "each task runs once");
}

void CheckExceptionIsRethrown(ThreadPool* pool, int failing_task, int num_threads) {
  try {
    pool->RunTasks(16, num_threads, [&](int task, int) {
      if (task == failing_task) throw std::runtime_error(std::to_string(task));
      std::this_thread::yield();
    });
  } catch (const std::runtime_error& error) {
    return CheckCondition(error.what() == std::to_string(failing_task), "the exception is the failing task's");
  }
  CheckCondition(false, "a task's exception is rethrown");
}

// Two tasks that wait for each other can only finish on two threads.
void RunConcurrentTasks(ThreadPool* pool, bool has_race) {
  std::atomic<int> num_started{0};
  int counters[2] = {};
  pool->RunTasks(2, 2, [&](int task, int) {
    num_started.fetch_add(1, std::memory_order_relaxed);
    while (num_started.load(std::memory_order_relaxed) < 2) std::this_thread::yield();
    // Delay one write by 20 ms, because ThreadSanitizer can miss a race between simultaneous accesses.
    std::this_thread::sleep_for(std::chrono::milliseconds(20 * task));
    ++counters[has_race ? 0 : task];
  });
}

}  // namespace

int main(int argc, char** argv) {
  const int num_threads = std::stoi(argv[1]);
  // The last thread never starts, like one that is not scheduled.
  ThreadPool pool(num_threads + 1);
  std::vector<std::thread> workers;
  for (int thread = 1; thread < num_threads; ++thread) workers.emplace_back(&ThreadPool::RunWorkerLoop, &pool, thread);
  std::mt19937 random(0);
  for (int loop = 0; loop < 500; ++loop) {
    const int num_loop_threads = 1 + random() % (num_threads + 1);
    CheckEachTaskRunsOnce(&pool, random() % 40, num_loop_threads);
    if (loop % 10 == 0) CheckExceptionIsRethrown(&pool, random() % 16, num_loop_threads);
  }
  RunConcurrentTasks(&pool, argc > 2);
  pool.Shutdown();
  for (std::thread& worker : workers) worker.join();
}
