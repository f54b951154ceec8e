#include <ema_fs/collective/collectives.h>

#include <LightGBM/config.h>
#include <LightGBM/network.h>

#include <algorithm>
#include <limits>
#include <numeric>

namespace LightGBM::ema_fs {
namespace {

struct MaxOperator {
  double operator()(double a, double b) const { return std::max(a, b); }
};

}  // namespace

bool IsRowPartitioned(const Config& config) {
  return config.is_data_based_parallel && config.tree_learner != "serial" && Network::num_machines() > 1;
}

int SumOverPreviousRanks(int count) {
  const std::vector<int> counts = Network::GlobalArray(count);
  return std::accumulate(counts.begin(), counts.begin() + Network::rank(), 0);
}

data_size_t CountGlobalRows(const Config& config, data_size_t num_local_rows) {
  if (!IsRowPartitioned(config)) return num_local_rows;
  const int64_t num_global_rows = Network::GlobalSyncUpBySum<int64_t>(num_local_rows);
  return static_cast<data_size_t>(std::min<int64_t>(num_global_rows, std::numeric_limits<data_size_t>::max()));
}

std::vector<std::string> AllgatherStrings(std::string local_string) {
  const std::vector<comm_size_t> lengths = Network::GlobalArray(static_cast<comm_size_t>(local_string.size()));
  std::vector<comm_size_t> offsets(lengths.size());
  std::exclusive_scan(lengths.begin(), lengths.end(), offsets.begin(), 0);
  std::string joined(offsets.back() + lengths.back(), '\0');
  Network::Allgather(local_string.data(), offsets.data(), lengths.data(), joined.data(),
                     offsets.back() + lengths.back());
  std::vector<std::string> strings;
  for (size_t rank = 0; rank < lengths.size(); ++rank) strings.push_back(joined.substr(offsets[rank], lengths[rank]));
  return strings;
}

int SyncEarlyStopping(const Config& config, int num_iterations) {
  return config.is_parallel && Network::num_machines() > 1 ? Network::GlobalSyncUpByMax(num_iterations)
                                                           : num_iterations;
}

std::vector<double> AllreduceMax(std::vector<double> values) {
  std::vector<double> result(values.size());
  Network::Allreduce(reinterpret_cast<char*>(values.data()), static_cast<comm_size_t>(values.size() * sizeof(double)),
                     sizeof(double), reinterpret_cast<char*>(result.data()), ReduceElementwise<double, MaxOperator>);
  return result;
}

}  // namespace LightGBM::ema_fs
