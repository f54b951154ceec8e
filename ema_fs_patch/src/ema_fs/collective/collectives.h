// Collective operations that LightGBM's Network lacks. Every rank calls each at the same point, outside OpenMP.
#ifndef EMA_FS_COLLECTIVE_COLLECTIVES_H_
#define EMA_FS_COLLECTIVE_COLLECTIVES_H_

#include <LightGBM/network.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace LightGBM {

struct Config;

namespace ema_fs {

// Whether this process is one of several ranks that each have a partition of the rows.
bool IsRowPartitioned(const Config& config);

// Returns the sum of `count` over all lower ranks.
int SumOverPreviousRanks(int count);

// Returns the number of training rows over all ranks. Also valid for the serial learner.
data_size_t CountGlobalRows(const Config& config, data_size_t num_local_rows);

// Returns the string of every rank, indexed by rank.
std::vector<std::string> AllgatherStrings(std::string local_string);

// For each index of `local_items`, concatenates the lists of all ranks in rank order.
template <typename T>
std::vector<std::vector<T>> AllgatherLists(const std::vector<std::vector<T>>& local_items) {
  std::string bytes;
  for (const auto& list : local_items) {
    const uint64_t size = list.size();
    bytes.append(reinterpret_cast<const char*>(&size), sizeof(size));
    bytes.append(reinterpret_cast<const char*>(list.data()), size * sizeof(T));
  }
  std::vector<std::vector<T>> global_items(local_items.size());
  for (const std::string& message : AllgatherStrings(std::move(bytes))) {
    const char* cursor = message.data();
    const auto read_bytes = [&](void* destination, size_t size) {
      std::copy_n(std::exchange(cursor, cursor + size), size, static_cast<char*>(destination));
    };
    for (auto& list : global_items) {
      uint64_t size;
      read_bytes(&size, sizeof(size));
      list.resize(list.size() + size);
      read_bytes(list.data() + list.size() - size, size * sizeof(T));
    }
  }
  return global_items;
}

// Returns the number of iterations that early stopping rolls back: the maximum `num_iterations` over all ranks. Also
// valid for the serial learner.
int SyncEarlyStopping(const Config& config, int num_iterations);

// Returns the element-wise maximum over all ranks.
std::vector<double> AllreduceMax(std::vector<double> values);

// Concatenates the items of all ranks in rank order. All ranks must pass the same number of items.
template <typename T>
std::vector<T> AllgatherFixedSize(std::vector<T> local_items) {
  std::vector<T> global_items(local_items.size() * Network::num_machines());
  Network::Allgather(reinterpret_cast<char*>(local_items.data()),
                     static_cast<comm_size_t>(local_items.size() * sizeof(T)),
                     reinterpret_cast<char*>(global_items.data()));
  return global_items;
}

// A ReduceFunction for Network that applies Operator element-wise.
template <typename T, typename Operator>
void ReduceElementwise(const char* input, char* output, int, comm_size_t num_bytes) {
  const T* source = reinterpret_cast<const T*>(input);
  T* target = reinterpret_cast<T*>(output);
  std::transform(source, source + num_bytes / sizeof(T), target, target, Operator());
}

}  // namespace ema_fs
}  // namespace LightGBM

#endif  // EMA_FS_COLLECTIVE_COLLECTIVES_H_
