#include <ema_fs/screening/screener.h>

#include <LightGBM/config.h>
#include <LightGBM/dataset.h>
#include <ema_fs/screening/feature_cost.h>
#include <ema_fs/screening/required.h>

#include <algorithm>
#include <iterator>
#include <memory>

namespace LightGBM::ema_fs {
namespace {

using json11_internal_lightgbm::Json;

std::shared_ptr<const UsableFeatures> FindUsableFeatures(const Dataset& data) {
  auto features = std::make_shared<UsableFeatures>(UsableFeatures{data.ValidFeatureIndices(), 1e-6});
  // Densities come from the bin mappers, which are identical on all ranks.
  double cost = 0;
  for (int real_index : features->real_indices) {
    const BinMapper& mapper = *data.FeatureBinMapper(data.InnerFeatureIndex(real_index));
    cost += EstimateFeatureCost(1 - mapper.sparse_rate(), mapper.bin_type() == BinType::CategoricalBin);
  }
  if (cost > 0) features->mean_cost = cost / features->real_indices.size();
  return features;
}

// The number of features per class whose state is retained between trees: all, unless that would be a significant
// fraction of the memory of histograms and training scores. The result is the same on every rank.
size_t ComputeMaxRetainedFeatures(const Config& config, const Dataset& data, const UsableFeatures& features) {
  constexpr double kBytesPerFeature = 48, kMemoryAllowanceBytes = 8e6, kMaxMemoryOverheadFraction = 0.25;
  constexpr double kMinRetainedFeatures = 256;
  double num_bins = 0;
  for (int real_index : features.real_indices) num_bins += data.FeatureNumBin(data.InnerFeatureIndex(real_index));
  const double histogram_bytes = 8 * num_bins * config.num_leaves;
  const double score_bytes = config.is_parallel ? 0 : 16.0 * data.num_data() * config.num_class;
  const double allowed_bytes =
      std::max(kMemoryAllowanceBytes, kMaxMemoryOverheadFraction * (histogram_bytes + score_bytes));
  const bool needs_all_scores = config.num_class == 1 || config.ema_fs.GetSettings(0).explore_rate == 0;
  if (needs_all_scores) return features.real_indices.size();
  return static_cast<size_t>(std::max(kMinRetainedFeatures, allowed_bytes / kBytesPerFeature / config.num_class));
}

UsableFeatureList GetUnion(const UsableFeatureList& a, const UsableFeatureList& b) {
  UsableFeatureList features;
  std::set_union(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(features));
  return features;
}

std::vector<bool> ToMask(const UsableFeatureList& features, size_t num_features) {
  std::vector<bool> mask(num_features);
  for (int feature : features) mask[feature] = true;
  return mask;
}

void LogSettings(const Settings& settings) {
  const char* method = settings.stochastic ? "S-EMA-FS" : "EMA-FS";
  if (settings.is_automatic()) {
    Log::Info("%s screening is on: after %d warm-up trees, an automatic budget sets how many features each tree uses",
              method, settings.warmup_trees);
  } else {
    Log::Info("%s screening is on: after %d warm-up trees, each tree uses %g%% of the features", method,
              settings.warmup_trees, 100 * settings.feature_rate.value_or(kPaperFeatureRate));
  }
}

}  // namespace

void Screener::Configure(const Config& config, const Dataset& data) {
  if (!config.ema_fs.is_enabled()) {
    settings_.reset();
    history_by_class_.clear();
    kept_features_.clear();
    return;
  }
  settings_ = config.ema_fs.GetSettings(config.seed);
  learning_rate_ = config.learning_rate;
  if (keep_features_parameter_ != config.ema_fs.keep_features()) kept_real_indices_.reset();
  keep_features_parameter_ = config.ema_fs.keep_features();
  if (history_by_class_.empty()) features_ = FindUsableFeatures(data);
  max_retained_features_ = ComputeMaxRetainedFeatures(config, data, *features_);
  if (!history_by_class_.empty()) return;
  LogSettings(*settings_);
  for (int class_id = 0; class_id < config.num_class; ++class_id) {
    ClassScreeningState initial_state{Policy(features_, class_id)};
    initial_state.policy.CompactState(max_retained_features_);
    history_by_class_.push_back({initial_state, initial_state});
  }
}

UsableFeatureList Screener::ToUsableIndices(const std::set<int>& requested_indices) const {
  UsableFeatureList features;
  for (int real_index : requested_indices) {
    const auto position = std::lower_bound(real_indices().begin(), real_indices().end(), real_index);
    if (position != real_indices().end() && *position == real_index) {
      features.emplace_back(static_cast<int>(position - real_indices().begin()));
    }
  }
  return features;
}

UsableFeatureList Screener::SelectFeatures(int class_id, UsableFeatureList candidates, const Dataset& data,
                                           const Json* forced_splits) {
  if (!kept_real_indices_) kept_real_indices_ = ResolveKeptFeatures(keep_features_parameter_, data.feature_names());
  kept_features_ = ToUsableIndices(*kept_real_indices_);
  ClassHistory& history = history_by_class_[class_id];
  history.previous = history.current;
  current_state_ = &history.current;
  current_state_->policy.ExpandState();
  candidates_ = GetUnion(candidates, kept_features_);
  // After a tree without a split, screening would only add a failed attempt to every iteration.
  if (current_state_->is_exhausted) return SelectAllCandidates();
  std::set<int> forced_indices;
  if (forced_splits != nullptr) CollectForcedFeatures(*forced_splits, &forced_indices);
  UsableFeatureList required = kept_features_;
  for (UsableFeatureIndex feature : ToUsableIndices(forced_indices)) {
    if (std::binary_search(candidates.begin(), candidates.end(), feature)) required = GetUnion(required, {feature});
  }
  current_state_->is_coarse.assign(real_indices().size(), false);
  return selection_ = GetUnion(current_state_->policy.SelectFeatures(*settings_, candidates), required);
}

UsableFeatureList Screener::SelectAllCandidates() {
  current_state_->is_coarse.assign(real_indices().size(), false);
  return selection_ = candidates_;
}

bool Screener::TryCoarsen(UsableFeatureIndex feature) {
  if (current_state_->resolution.NeedsFullResolution(real_indices()[feature], current_state_->policy.num_trees())) {
    return false;
  }
  return current_state_->is_coarse[feature] = true;
}

TreeGainStats Screener::CreateGainStats() const {
  TreeGainStats gain_stats = {selection_.size()};
  if (settings_->explore_rate == 0) gain_stats.max_gains.resize(gain_stats.num_features);
  gain_stats.learning_rate = learning_rate_;
  return gain_stats;
}

void Screener::UpdateScores(TreeGainStats gain_stats, bool has_split, const Communicator& communicator) {
  if (settings_->explore_rate == 0) {
    communicator.AllreduceGains(&gain_stats.max_gains);
  } else {
    communicator.AllreduceGains(&gain_stats.gains_by_split);
  }
  for (int real_index : gain_stats.underresolved_features) {
    current_state_->resolution.PromoteFeature(real_index, current_state_->policy.num_trees());
  }
  current_state_->policy.UpdateScores(*settings_, candidates_, selection_, gain_stats);
  current_state_->policy.CompactState(max_retained_features_);
  current_state_->is_candidate = ToMask(candidates_, real_indices().size());
  current_state_->is_selected = ToMask(selection_, real_indices().size());
  current_state_->total_candidates += candidates_.size();
  current_state_->total_selected += selection_.size();
  current_state_->is_exhausted = !has_split;
}

void Screener::Rollback() {
  for (ClassHistory& history : history_by_class_) history.current = history.previous;
}

}  // namespace LightGBM::ema_fs
