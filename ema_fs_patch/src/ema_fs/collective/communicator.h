#ifndef EMA_FS_COLLECTIVE_COMMUNICATOR_H_
#define EMA_FS_COLLECTIVE_COMMUNICATOR_H_

#include <cstdint>
#include <string>
#include <vector>

namespace LightGBM {

class Dataset;
struct Config;

namespace ema_fs {

// Synchronizes the tree learners of all ranks: with equal settings and equal gain statistics, they make the same
// decisions.
//
// Methods whose result is not local to this rank are collective. Every rank calls them at the same points, outside
// parallel loops. For the serial learner they do nothing.
class Communicator {
 public:
  explicit Communicator(const Config& config);

  bool is_distributed() const { return is_distributed_; }
  bool is_row_partitioned() const { return is_row_partitioned_; }
  bool is_voting() const { return is_voting_; }

  // Not collective, because parameters may be reset on a single rank.
  void UpdateSettings(const Dataset& data);

  // If the ranks' settings differ, every rank throws an error that names the setting.
  void CheckSettingsMatch() const;

  // Replaces local gains by global gains. All ranks must list the same features in the same order.
  void AllreduceGains(std::vector<double>* gains) const;
  void AllreduceGains(std::vector<std::vector<float>>* gain_lists) const;

  // Converts sums over the local rows to sums over all rows.
  std::vector<double> AllreduceSum(std::vector<double> sums) const;

 private:
  const Config& config_;
  bool is_distributed_, is_row_partitioned_, is_voting_;
  std::string settings_;           // "[name: value]" lines; empty for the serial learner
  std::string dataset_checksums_;  // the lines of settings_ that identify the Dataset, which never change
};

}  // namespace ema_fs
}  // namespace LightGBM

#endif  // EMA_FS_COLLECTIVE_COMMUNICATOR_H_
