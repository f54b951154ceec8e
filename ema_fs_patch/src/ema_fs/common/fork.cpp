// GNU OpenMP's threads do not survive a fork, and a child that waits for them deadlocks. They are therefore terminated
// before each fork, and both processes start new ones on demand. LLVM's runtime handles this itself.
#include <ema_fs/common/fork.h>

#if defined(_OPENMP) && !defined(_WIN32) && !defined(__clang__)

#include <omp.h>
#include <pthread.h>

#include <fstream>
#include <sstream>
#include <string>

namespace LightGBM::ema_fs {
namespace {

// The flags of a process are the seventh field after its command in /proc/self/stat; see proc_pid_stat(5).
bool IsForkedWithoutExec() {
  constexpr unsigned kForkNoExecFlag = 0x40;
  std::string line, skipped_field;
  std::getline(std::ifstream("/proc/self/stat"), line, '\0');
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  for (int field = 0; field < 6; ++field) fields >> skipped_field;
  unsigned flags = 0;
  return fields >> flags && (flags & kForkNoExecFlag);
}

// A process that forked before it loaded this library may have inherited a pool without threads from another user of
// OpenMP. Terminating that pool would deadlock, so such a process terminates only a pool that this library has used.
const bool kMayHaveStalePool = IsForkedWithoutExec();
thread_local bool has_used_pool = false;

void TerminateOpenMpThreads() {
  if (!kMayHaveStalePool || has_used_pool) omp_pause_resource_all(omp_pause_soft);
}

const int kForkHandler = pthread_atfork(TerminateOpenMpThreads, nullptr, nullptr);

}  // namespace

void RecordOpenMpUse() {
  if (kMayHaveStalePool) has_used_pool = true;
}

}  // namespace LightGBM::ema_fs

#else

void LightGBM::ema_fs::RecordOpenMpUse() {}

#endif
