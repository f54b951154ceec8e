#include <ema_fs/boosting/distributed_metrics.h>

#include <ema_fs/collective/collectives.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

namespace LightGBM::ema_fs {
namespace {

// Keeps one all-gather below LightGBM's limit of 2 GB.
constexpr size_t kMaxGatheredValues = 1 << 26;

// One rank's partial result for one metric.
struct PartialMetric {
  char name[32];
  double value, weight;
  double label_mean, label_squared_deviation;  // for r2, whose value here is the mean squared error
};

// These metrics depend on the order of all scores, so they cannot be combined from per-rank values.
bool NeedsAllRows(const std::string& name) { return name == "auc" || name == "average_precision" || name == "auc_mu"; }

double SumWeights(const label_t* weights, data_size_t count) {
  return weights ? std::accumulate(weights, weights + count, 0.0) : count;
}

// Returns the denominator by which LightGBM's metric `name` divides its sum.
double GetNormalizer(const std::string& name, const Dataset& data) {
  const Metadata& metadata = data.metadata();
  if (Common::StartsWith(name, "ndcg@") || Common::StartsWith(name, "map@")) {
    return SumWeights(metadata.query_weights(), metadata.num_queries());
  }
  return SumWeights(name == "cross_entropy_lambda" ? nullptr : metadata.weights(), data.num_data());
}

double EvaluateMetric(const std::string& name, const Config& config, const ObjectiveFunction* objective,
                      const Metadata& metadata, data_size_t num_rows, const double* scores) {
  const std::unique_ptr<Metric> metric(Metric::CreateMetric(name, config));
  metric->Init(metadata, num_rows);
  return metric->Eval(scores, objective)[0];
}

void AddLabelMoments(const Dataset& data, PartialMetric* partial) {
  const label_t *labels = data.metadata().label(), *weights = data.metadata().weights();
  for (data_size_t row = 0; row < data.num_data(); ++row) {
    partial->label_mean += (weights ? weights[row] : 1.0) * labels[row];
  }
  partial->label_mean /= partial->weight;
  for (data_size_t row = 0; row < data.num_data(); ++row) {
    partial->label_squared_deviation += (weights ? weights[row] : 1.0) * std::pow(labels[row] - partial->label_mean, 2);
  }
}

std::vector<PartialMetric> EvaluateShard(const Config& config, const ObjectiveFunction* objective,
                                         const EvaluationShard& shard) {
  std::vector<PartialMetric> partials;
  for (const Metric* metric : shard.metrics) {
    const std::vector<std::string>& names = metric->GetName();
    std::vector<double> values = {0};
    if (names[0] == "r2") {
      values[0] = EvaluateMetric("l2", config, objective, shard.data->metadata(), shard.data->num_data(), shard.scores);
    } else if (!NeedsAllRows(names[0])) {
      values = metric->Eval(shard.scores, objective);
    }
    for (size_t i = 0; i < names.size(); ++i) {
      PartialMetric& partial =
          partials.emplace_back(PartialMetric{{}, values[i], GetNormalizer(names[i], *shard.data), 0, 0});
      names[i].copy(partial.name, sizeof(partial.name) - 1);
      if (names[i] == "r2") AddLabelMoments(*shard.data, &partial);
    }
  }
  return partials;
}

double CombinePartialMetrics(const std::string& name, const std::vector<PartialMetric>& partials) {
  const auto sum_terms = [&](auto get_term) {
    double total = 0;
    for (const PartialMetric& partial : partials) total += partial.weight != 0 ? get_term(partial) : 0;
    return total;
  };
  if (name == "gamma_deviance") return sum_terms([](const auto& part) { return part.value; });
  const double weight = sum_terms([](const auto& part) { return part.weight; });
  if (name == "rmse")
    return std::sqrt(sum_terms([](const auto& part) { return part.weight * part.value * part.value; }) / weight);
  const double loss = sum_terms([](const auto& part) { return part.weight * part.value; });
  if (name != "r2") return loss / weight;
  const double mean = sum_terms([](const auto& part) { return part.weight * part.label_mean; }) / weight;
  const double deviation = sum_terms([&](const auto& part) {
    return part.label_squared_deviation + part.weight * std::pow(part.label_mean - mean, 2);
  });
  return deviation < kZeroThreshold ? loss < kZeroThreshold : 1 - loss / deviation;
}

// Appends the `values` of all ranks to `gathered`. Calls with the same counts produce the same row order.
template <typename T>
void GatherColumn(const T* values, size_t count, size_t max_count, std::vector<T>* gathered) {
  const size_t chunk_size = kMaxGatheredValues / Network::num_machines();
  for (size_t begin = 0; begin < max_count; begin += chunk_size) {
    const std::vector<T> part(values + std::min(begin, count), values + std::min(begin + chunk_size, count));
    const std::vector<T> all_ranks_part = AllgatherLists<T>({part})[0];
    gathered->insert(gathered->end(), all_ranks_part.begin(), all_ranks_part.end());
  }
}

struct GatheredRows {
  GatheredRows(const EvaluationShard& shard, int num_class) {
    const size_t count = shard.data ? shard.data->num_data() : 0;
    const label_t* local_weights = shard.data ? shard.data->metadata().weights() : nullptr;
    const std::vector<double> maxima = AllreduceMax({1.0 * count, local_weights ? 1.0 : 0.0});
    std::vector<label_t> labels, weights, unit_weights(maxima[1] && !local_weights ? count : 0, 1);
    GatherColumn(shard.data ? shard.data->metadata().label() : nullptr, count, maxima[0], &labels);
    if (maxima[1]) GatherColumn(local_weights ? local_weights : unit_weights.data(), count, maxima[0], &weights);
    for (int class_id = 0; class_id < num_class; ++class_id) {
      GatherColumn(shard.scores + class_id * count, count, maxima[0], &scores);
    }
    num_rows = static_cast<data_size_t>(labels.size());
    metadata.Init(num_rows, -1, -1);
    metadata.SetLabel(labels.data(), num_rows);
    metadata.SetWeights(weights.data(), static_cast<data_size_t>(weights.size()));
  }

  Metadata metadata;
  data_size_t num_rows;
  std::vector<double> scores;
};

}  // namespace

MetricValues EvaluateOverRanks(const Config& config, const ObjectiveFunction* objective, const EvaluationShard& shard) {
  if (!IsRowPartitioned(config)) return {};
  const auto gathered = AllgatherLists<PartialMetric>({EvaluateShard(config, objective, shard)});
  std::map<std::string, std::vector<PartialMetric>> partials_by_name;
  for (const PartialMetric& partial : gathered[0]) partials_by_name[partial.name].push_back(partial);
  MetricValues values;
  std::unique_ptr<GatheredRows> rows;
  for (const auto& [name, partials] : partials_by_name) {
    if (!NeedsAllRows(name)) {
      values[name] = CombinePartialMetrics(name, partials);
      continue;
    }
    if (!rows) rows = std::make_unique<GatheredRows>(shard, config.num_class);
    if (!std::count(config.metric.begin(), config.metric.end(), name)) continue;
    values[name] = EvaluateMetric(name, config, objective, rows->metadata, rows->num_rows, rows->scores.data());
  }
  return values;
}

std::vector<MetricValues> EvaluateSetsOverRanks(const Boosting& boosting, const Config& config, bool has_training_set,
                                                size_t num_validation_sets) {
  if (!IsRowPartitioned(config)) return {};
  const std::vector<double> requested = AllreduceMax({1.0 * has_training_set, 1.0 * num_validation_sets});
  std::vector<MetricValues> values(1 + static_cast<size_t>(requested[1]));
  for (size_t index = requested[0] ? 0 : 1; index < values.size(); ++index) {
    values[index] = boosting.EvaluateOverRanks(static_cast<int>(index));
  }
  return values;
}

std::vector<double> GetMetricValues(const MetricValues& values, const std::vector<std::string>& names) {
  std::vector<double> selected;
  for (const std::string& name : names) selected.push_back(values.at(name));
  return selected;
}

}  // namespace LightGBM::ema_fs
