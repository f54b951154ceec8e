#ifndef EMA_FS_TREE_TREE_CONTEXT_H_
#define EMA_FS_TREE_TREE_CONTEXT_H_

#include <LightGBM/config.h>
#include <ema_fs/collective/communicator.h>
#include <ema_fs/common/execution_context.h>
#include <ema_fs/data/dense_column_cache.h>
#include <ema_fs/kernels/kernels.h>
#include <ema_fs/tree/cegb_penalties.h>
#include <ema_fs/tree/monotone_constraints.h>
#include <ema_fs/tree/phase_timer.h>

namespace LightGBM::ema_fs {

// The dependencies that the grower and the backend share. They outlive both.
struct TreeContext {
  const Config& config;
  const BinnedData& data;
  const ExecutionContext& execution;
  const Kernels& kernels;
  const Communicator& communicator;
  DenseColumnCache& dense_columns;
  MonotoneConstraints& monotone;
  CegbPenalties& cegb;
  PhaseTimer& timer;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_TREE_CONTEXT_H_
