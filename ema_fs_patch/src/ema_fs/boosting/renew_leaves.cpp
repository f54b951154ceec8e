#include <ema_fs/boosting/renew_leaves.h>

#include <ema_fs/boosting/distributed_percentile.h>
#include <ema_fs/common/ordered_sum.h>
#include <ema_fs/tree/split_info.h>

#include <algorithm>

namespace LightGBM::ema_fs {

void RenewLeavesFromGradients(const TreeContext& context, const RowsByLeaf& rows, const score_t* gradients,
                              const score_t* hessians, Tree* tree) {
  const SplitParams params = GetSplitParams(context.config);
  std::vector<double> sums(2 * rows.size());
  for (size_t leaf = 0; leaf < rows.size(); ++leaf) {
    const auto accumulate_row = [&](data_size_t i, double& gradient, double& hessian) {
      gradient += gradients[rows[leaf][i]];
      hessian += hessians[rows[leaf][i]];
    };
    ComputeOrderedSum(context.execution, static_cast<int>(rows[leaf].size()), accumulate_row, &sums[2 * leaf],
                      &sums[2 * leaf + 1]);
  }
  sums = context.communicator.AllreduceSum(std::move(sums));
  for (int leaf = 0; leaf < tree->num_leaves(); ++leaf)
    tree->SetLeafOutput(leaf, ComputeUnconstrainedOutput(params, sums[2 * leaf], sums[2 * leaf + 1]));
}

void RenewLeavesByObjective(const TreeContext& context, const RowsByLeaf& rows, const ObjectiveFunction& objective,
                            const std::function<double(const label_t*, int)>& get_residual, Tree* tree) {
  if (context.communicator.is_row_partitioned()) {
    const QuantileLoss loss = objective.GetQuantileLoss();
    std::vector<WeightedValues> residuals(rows.size());
    for (size_t leaf = 0; leaf < rows.size(); ++leaf) {
      for (data_size_t row : rows[leaf]) {
        residuals[leaf].emplace_back(get_residual(loss.labels, row), loss.weights ? loss.weights[row] : 1);
      }
    }
    const std::vector<double> values = ComputeGlobalPercentiles(residuals, loss.alpha, loss.weights != nullptr);
    for (int leaf = 0; leaf < tree->num_leaves(); ++leaf) tree->SetLeafOutput(leaf, values[leaf]);
    return;
  }
  double num_rows = 0;
  for (const auto& leaf_rows : rows) num_rows += leaf_rows.size();
  context.execution.ParallelFor(
      tree->num_leaves(), context.execution.GetNumThreadsForCost(10 * num_rows), [&](int leaf, int) {
        const auto count = static_cast<data_size_t>(rows[leaf].size());
        tree->SetLeafOutput(leaf, count ? objective.RenewTreeOutput(tree->LeafOutput(leaf), get_residual,
                                                                    rows[leaf].data(), nullptr, count)
                                        : 0);
      });
}

}  // namespace LightGBM::ema_fs
