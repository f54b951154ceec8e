// Exact percentiles of rows that are partitioned among the ranks. Both calls are collective.
#ifndef EMA_FS_BOOSTING_DISTRIBUTED_PERCENTILE_H_
#define EMA_FS_BOOSTING_DISTRIBUTED_PERCENTILE_H_

#include <LightGBM/objective_function.h>

#include <utility>
#include <vector>

namespace LightGBM::ema_fs {

using WeightedValues = std::vector<std::pair<double, double>>;

// For each group, returns the result of ComputePercentile on the values of all ranks, or that of
// ComputeWeightedPercentile if any rank has weights.
std::vector<double> ComputeGlobalPercentiles(const std::vector<WeightedValues>& groups, double alpha, bool has_weights);

// The initial score of a quantile loss.
double ComputeGlobalLabelPercentile(const QuantileLoss& loss);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_BOOSTING_DISTRIBUTED_PERCENTILE_H_
