#include <ema_fs/common/execution_context.h>

#include <LightGBM/utils/openmp_wrapper.h>
#include <ema_fs/common/fork.h>

#include <exception>
#include <utility>

namespace LightGBM::ema_fs {
namespace {

int ResolveNumThreads([[maybe_unused]] int num_requested_threads) {
#ifdef _OPENMP
  const int num_threads = num_requested_threads > 0 ? num_requested_threads : omp_get_max_threads();
  return LGBM_MAX_NUM_THREADS > 0 ? std::min(num_threads, LGBM_MAX_NUM_THREADS) : num_threads;
#else
  return 1;
#endif
}

}  // namespace

ExecutionContext::ExecutionContext(int num_threads) : num_threads_(ResolveNumThreads(num_threads)) {}

ExecutionContext ExecutionContext::FromProcessSettings() { return ExecutionContext(OMP_NUM_THREADS()); }

void ExecutionContext::RunWithThreadPool(int pool_size, const std::function<void()>& body) {
  ThreadPool pool(pool_size);
  std::exception_ptr exception;
  const auto run_body = [&] {
    ThreadPool* outer_pool = std::exchange(pool_, &pool);
    try {
      body();
    } catch (...) {
      exception = std::current_exception();
    }
    pool_ = outer_pool;
    pool.Shutdown();
  };
  if (pool_size == 1) {
    run_body();
  } else {
    RecordOpenMpUse();
    // GNU OpenMP terminates the threads that a region does not use, so every region requests all of them.
#pragma omp parallel num_threads(num_threads_)
    {
      const int thread = omp_get_thread_num();
      if (thread == 0) run_body();
      if (thread > 0 && thread < pool_size) pool.RunWorkerLoop(thread);
    }
  }
  if (exception) std::rethrow_exception(exception);
}

void ExecutionContext::RunTasks(int num_tasks, int num_threads, const ThreadPool::TaskFunction& function) const {
  if (pool_) return pool_->RunTasks(num_tasks, num_threads, function);
  ExecutionContext pooled_context = *this;
  const auto run_loop = [&] { pooled_context.pool_->RunTasks(num_tasks, num_threads, function); };
  pooled_context.RunWithThreadPool(num_threads, std::ref(run_loop));
}

}  // namespace LightGBM::ema_fs
