#include <ema_fs/boosting/objective/gradients.h>

#include <ema_fs/common/execution_context.h>
#include <ema_fs/kernels/kernels.h>

#include <vector>

namespace LightGBM::ema_fs {
namespace {

constexpr double kCostPerExp = 1.5;

LossRows SliceRows(const LossRows& rows, int begin, int end) {
  return {end - begin,
          rows.scores + begin,
          rows.labels + begin,
          rows.weights ? rows.weights + begin : nullptr,
          rows.gradients + begin,
          rows.hessians + begin};
}

}  // namespace

void ComputeExpGradients(const ExpLoss& loss, const LossRows& rows) {
  const Kernels& kernels = GetKernels();
  const auto execution = ExecutionContext::FromProcessSettings();
  execution.ParallelForRanges(rows.count, kCostPerExp, [&](int begin, int end) {
    kernels.compute_exp_gradients(loss, SliceRows(rows, begin, end));
  });
}

void ComputeSoftmaxGradients(int num_classes, double hessian_factor, const LossRows& rows) {
  const Kernels& kernels = GetKernels();
  const auto execution = ExecutionContext::FromProcessSettings();
  execution.ParallelForRanges(rows.count, kCostPerExp * num_classes, [&](int begin, int end) {
    std::vector<double> scratch(size_t{kBatchSize} * num_classes);
    kernels.compute_softmax_gradients(num_classes, hessian_factor, rows.count, SliceRows(rows, begin, end),
                                      scratch.data());
  });
}

}  // namespace LightGBM::ema_fs
