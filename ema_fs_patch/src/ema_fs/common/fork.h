#ifndef EMA_FS_COMMON_FORK_H_
#define EMA_FS_COMMON_FORK_H_

namespace LightGBM::ema_fs {

// Called before the current thread starts a parallel region of more than one thread.
void RecordOpenMpUse();

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_COMMON_FORK_H_
