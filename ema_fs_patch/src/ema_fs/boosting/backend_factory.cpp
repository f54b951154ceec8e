#include <ema_fs/boosting/backend_factory.h>

#include <ema_fs/tree/cpu/histogram/cpu_histogram_builder.h>
#include <ema_fs/tree/distributed/distributed_builders.h>
#include <ema_fs/tree/distributed/voting_tree_backend.h>
#include <ema_fs/tree/gpu/opencl_histogram_builder.h>

#include <utility>

namespace LightGBM::ema_fs {

std::unique_ptr<TreeBackend> CreateTreeBackend(const TreeContext& context, const bool* is_constant_hessian) {
  std::unique_ptr<HistogramBuilder> builder = std::make_unique<CpuHistogramBuilder>(context);
  if (context.config.device_type == "gpu") {
    builder =
        CreateOpenClBuilder(context.config, context.data, context.execution, is_constant_hessian, std::move(builder));
  }
  auto refinement_builder = CreateDistributedBuilder(context, std::make_unique<RefinementHistogramBuilder>(context));
  if (context.communicator.is_voting()) {
    return std::make_unique<VotingTreeBackend>(context, std::move(builder), std::move(refinement_builder));
  }
  return std::make_unique<CpuTreeBackend>(context, CreateDistributedBuilder(context, std::move(builder)),
                                          std::move(refinement_builder));
}

}  // namespace LightGBM::ema_fs
