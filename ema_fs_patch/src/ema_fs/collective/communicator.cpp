#include <ema_fs/collective/communicator.h>

#include <LightGBM/config.h>
#include <LightGBM/dataset.h>
#include <LightGBM/network.h>
#include <ema_fs/collective/collectives.h>
#include <ema_fs/common/execution_context.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <map>
#include <set>
#include <string_view>

namespace LightGBM::ema_fs {
namespace {

// FNV-1a. Unlike std::hash, it is the same on every machine.
uint64_t ComputeHash(std::string_view text, uint64_t hash = 0xcbf29ce484222325) {
  for (unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

std::string FormatDatasetChecksums(const Dataset& data) {
  uint64_t hash = ComputeHash(std::to_string(data.num_total_features()));
  for (int feature : data.ValidFeatureIndices()) {
    const BinMapper& mapper = *data.FeatureBinMapper(data.InnerFeatureIndex(feature));
    std::vector<double> values = {1.0 * feature, 1.0 * mapper.GetMostFreqBin()};
    for (int bin = 0; bin < mapper.num_bin(); ++bin) values.push_back(mapper.BinToValue(bin));
    hash = ComputeHash({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double)}, hash);
  }
  return fmt::format(
      "[the bins of the Dataset: checksum {:016x}]\n[the categories of the DataFrame: checksum {:016x}]\n"
      "[the names and order of the columns: checksum {:016x}]\n",
      hash, ComputeHash(data.categories), ComputeHash(Common::Join(data.feature_names(), " ")));
}

// Returns the parameters that must be equal on all ranks, or else their messages or models diverge. A seed is included
// only if it determines sampling that the ranks must replicate.
std::set<std::string> GetSynchronizedParameters(const Config& config) {
  std::set<std::string> names;
  const auto add_if = [&](bool condition, std::initializer_list<std::string> group) {
    if (condition) names.insert(group);
  };
  add_if(true, {"tree_learner", "boosting", "objective", "num_class", "learning_rate", "num_leaves", "max_depth",
                "min_data_in_leaf", "min_gain_to_split", "extra_trees", "cegb_penalty_split", "max_cat_threshold",
                "feature_fraction", "feature_fraction_bynode", "use_quantized_grad", "cegb_penalty_feature_coupled"});
  add_if(config.ema_fs.is_enabled(), {"seed"});
  add_if(config.feature_fraction < 1 || config.feature_fraction_bynode < 1, {"feature_fraction_seed"});
  add_if(config.use_quantized_grad, {"num_grad_quant_bins", "quant_train_renew_leaf"});
  add_if(config.boosting == "dart", {"drop_seed", "drop_rate", "max_drop", "skip_drop", "uniform_drop"});
  add_if(config.tree_learner == "voting", {"top_k", "histogram_pool_size"});
  if (config.tree_learner == "feature") {
    // Each rank has all rows, and must sample and quantize them identically.
    const bool is_goss = config.data_sample_strategy == "goss";
    add_if(true, {"data_sample_strategy", "bagging_freq", "bagging_fraction", "pos_bagging_fraction",
                  "neg_bagging_fraction", "top_rate", "other_rate"});
    add_if(is_goss || config.bagging_freq > 0, {"bagging_seed"});
    add_if(config.use_quantized_grad, {"seed"});
    add_if(config.objective == "rank_xendcg", {"objective_seed"});
  }
  return names;
}

std::string_view GetSettingName(std::string_view line) { return line.substr(1, line.find(':') - 1); }

std::map<std::string, std::string> ParseSettings(const std::string& lines) {
  std::map<std::string, std::string> values;
  for (const std::string& line : Common::SplitLines(lines.c_str())) {
    const size_t start = line.find(':') + 2;
    values.emplace(GetSettingName(line), line.substr(start, line.size() - start - 1));
  }
  return values;
}

}  // namespace

Communicator::Communicator(const Config& config)
    : config_(config),
      is_distributed_(config.tree_learner != "serial" && Network::num_machines() > 1),
      is_row_partitioned_(is_distributed_ && config.tree_learner != "feature"),
      is_voting_(is_distributed_ && config.tree_learner == "voting") {}

void Communicator::UpdateSettings(const Dataset& data) {
  if (!is_distributed_) return;
  const Config& config = config_;
  if (dataset_checksums_.empty()) dataset_checksums_ = FormatDatasetChecksums(data);
  settings_ = dataset_checksums_ + config.ema_fs.ToString();
  // ParseSettings uses the first line for each name, so these are defaults for the parameters that a model omits.
  settings_ += "[ema_fs_enable: 0]\n[ema_fs_feature_rate: automatic]\n[ema_fs_keep_features: none]\n";
  const std::set<std::string> names = GetSynchronizedParameters(config);
  for (const std::string& line : Common::SplitLines(config.ToString().c_str())) {
    if (names.count(std::string(GetSettingName(line)))) settings_ += line + "\n";
  }
  if (config.tree_learner != "feature") return;
  settings_ += fmt::format("[the number of rows: {}]\n", data.num_data());
  if (config.use_quantized_grad || config.data_sample_strategy == "goss") {
    settings_ += fmt::format("[num_threads: {}]\n", ExecutionContext(config.num_threads).num_threads());
  }
}

void Communicator::CheckSettingsMatch() const {
  if (settings_.empty()) return;
  const std::vector<uint64_t> hashes = Network::GlobalArray(ComputeHash(settings_));
  const auto mismatch = std::find_if(hashes.begin(), hashes.end(), [&](uint64_t hash) { return hash != hashes[0]; });
  if (mismatch == hashes.end()) return;

  const int rank = static_cast<int>(mismatch - hashes.begin());
  const std::vector<std::string> settings_by_rank = AllgatherStrings(settings_);
  const auto first_settings = ParseSettings(settings_by_rank[0]),
             other_settings = ParseSettings(settings_by_rank[rank]);
  // A name that is absent on one rank is caused by a different value for a name that both have.
  for (const auto& [name, value] : first_settings) {
    if (!other_settings.count(name) || other_settings.at(name) == value) continue;
    Log::Fatal("The ranks disagree on %s: rank 0 has %s, rank %d has %s. It must be the same on every rank.",
               name.c_str(), value.c_str(), rank, other_settings.at(name).c_str());
  }
}

void Communicator::AllreduceGains(std::vector<double>* gains) const {
  if (settings_.empty() || gains->empty()) return;
  // In the voting learner each rank evaluates every feature on its local rows, and gain is additive over rows. In the
  // other learners, one rank evaluates a feature on all rows.
  *gains = is_voting_ ? Network::GlobalSum(gains) : AllreduceMax(std::move(*gains));
}

void Communicator::AllreduceGains(std::vector<std::vector<float>>* gain_lists) const {
  if (settings_.empty()) return;
  std::vector<double> gains;
  for (const auto& list : *gain_lists) gains.insert(gains.end(), list.begin(), list.end());
  AllreduceGains(&gains);
  auto gain = gains.begin();
  for (auto& list : *gain_lists) {
    for (float& list_gain : list) {
      list_gain = static_cast<float>(std::min<double>(*gain++, std::numeric_limits<float>::max()));
    }
  }
}

std::vector<double> Communicator::AllreduceSum(std::vector<double> sums) const {
  return is_row_partitioned_ ? Network::GlobalSum(&sums) : sums;
}

}  // namespace LightGBM::ema_fs
