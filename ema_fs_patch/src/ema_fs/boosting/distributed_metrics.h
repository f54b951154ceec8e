// The built-in metrics over the rows of all ranks. Every call but GetMetricValues is collective.
#ifndef EMA_FS_BOOSTING_DISTRIBUTED_METRICS_H_
#define EMA_FS_BOOSTING_DISTRIBUTED_METRICS_H_

#include <LightGBM/boosting.h>
#include <LightGBM/metric.h>

#include <map>
#include <string>
#include <vector>

namespace LightGBM::ema_fs {

using MetricValues = std::map<std::string, double>;

// The local shard of a training or validation set. A rank without one passes a default-constructed value.
struct EvaluationShard {
  const Dataset* data = nullptr;
  const double* scores = nullptr;
  std::vector<const Metric*> metrics = {};
};

// Empty if the rows are not partitioned.
MetricValues EvaluateOverRanks(const Config& config, const ObjectiveFunction* objective, const EvaluationShard& shard);

// For the CLI: evaluates the training set (index 0) and each validation set that any rank requests. Empty if the rows
// are not partitioned.
std::vector<MetricValues> EvaluateSetsOverRanks(const Boosting& boosting, const Config& config, bool has_training_set,
                                                size_t num_validation_sets);

std::vector<double> GetMetricValues(const MetricValues& values, const std::vector<std::string>& names);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_BOOSTING_DISTRIBUTED_METRICS_H_
