#include <ema_fs/screening/policy.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <tuple>
#include <utility>

namespace LightGBM::ema_fs {
namespace {

// num_trees_since_selected of a feature that no tree has selected. It gives the highest exploration priority.
constexpr int kNeverSelected = 1 << 30;
// The minimum exploration bonus, as a fraction of the mean score. It ensures that every feature is eventually explored.
constexpr double kMinExplorationBonus = 0.01;

// num_trees_since_selected of a feature whose state CompactState dropped.
constexpr int kDroppedTreesSinceSelected = 3;

double ComputeFourthPower(double x) { return x * x * (x * x); }

// A uniform variate in (0, 1) that depends only on the arguments, through SplitMix64's mixing function. There is no
// generator state, so a sample is the same after a rollback or a parameter reset, and on every rank.
double HashToUniform(int seed, int class_id, int tree_index, int feature) {
  uint64_t x = 0;
  for (int component : {seed, class_id, tree_index, feature}) {
    x += 0x9e3779b97f4a7c15 + static_cast<uint32_t>(component);
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    x ^= x >> 31;
  }
  return (static_cast<double>(x >> 12) + 0.5) * 0x1p-52;
}

// ceil(rate * num_candidates) as in decimal arithmetic: in binary, 0.07 * 100 is slightly greater than 7.
int ComputeNumSelected(double rate, int num_candidates) {
  return std::max(1, static_cast<int>(std::ceil(rate * num_candidates * (1 - 1e-14))));
}

int ComputeNumExplored(double explore_rate, int num_selected) {
  return std::max<int>(explore_rate > 0 && num_selected >= 2, std::lround(explore_rate * num_selected));
}

void NormalizeToUnitSum(std::vector<double>* values) {
  const double total = std::accumulate(values->begin(), values->end(), 0.0);
  for (double& value : *values) value = total > 0 ? value / total : 0;
}

// The fraction of a tree's gain that is attributed to each feature. A split is divided among the features in proportion
// to the fourth power of their gains at that node, so a close second gets credit, and duplicates of one signal divide
// the credit of one feature. A split's weight is the square root of its gain; otherwise the first few splits would
// dominate.
std::vector<double> ComputeGainFractions(const TreeGainStats& gain_stats) {
  std::vector<double> gain_fractions(gain_stats.num_features), feature_weights(gain_fractions.size());
  for (const auto& gains : gain_stats.gains_by_split) {
    const double best_gain = *std::max_element(gains.begin(), gains.end());
    if (best_gain == 0) continue;
    double total_feature_weight = 0;
    for (size_t i = 0; i < gains.size(); ++i) {
      total_feature_weight += feature_weights[i] = ComputeFourthPower(gains[i] * (1 / best_gain));
    }
    const double split_weight = std::sqrt(best_gain);
    for (size_t i = 0; i < gains.size(); ++i) {
      gain_fractions[i] += feature_weights[i] * (split_weight / total_feature_weight);
    }
  }
  NormalizeToUnitSum(&gain_fractions);
  return gain_fractions;
}

}  // namespace

Policy::Policy(std::shared_ptr<const UsableFeatures> features, int class_id)
    : features_(std::move(features)),
      class_id_(class_id),
      budget_(features_->mean_cost),
      scores_(features_->real_indices.size()),
      num_trees_since_selected_(scores_.size(), kNeverSelected),
      tree_gains_(scores_.size()) {}

void Policy::CompactState(size_t max_features) {
  if (scores_.size() <= max_features) return;
  const auto scores = std::exchange(scores_, {}), tree_gains = std::exchange(tree_gains_, {});
  const auto num_trees_since_selected = std::exchange(num_trees_since_selected_, {});
  if (num_trees_ == 0) return;
  std::vector<int> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::nth_element(order.begin(), order.begin() + max_features, order.end(),
                   [&](int a, int b) { return std::tuple(-scores[a], a) < std::tuple(-scores[b], b); });
  std::vector<bool> is_retained(scores.size());
  for (size_t i = 0; i < max_features; ++i) is_retained[order[i]] = true;
  retained_features_.reserve(max_features);
  mean_dropped_score_ = 0;
  for (int feature = 0; feature < static_cast<int>(scores.size()); ++feature) {
    if (is_retained[feature]) {
      retained_features_.push_back({feature, num_trees_since_selected[feature], scores[feature], tree_gains[feature]});
    } else {
      mean_dropped_score_ += scores[feature] / (scores.size() - max_features);
    }
  }
}

void Policy::ExpandState() {
  const std::vector<int>& real_indices = features_->real_indices;
  if (scores_.size() == real_indices.size()) return;
  num_trees_since_selected_.assign(real_indices.size(), num_trees_ > 0 ? kDroppedTreesSinceSelected : kNeverSelected);
  tree_gains_.assign(real_indices.size(), latest_tree_gain_);
  // The dropped features would tie. A different perturbation for each tree lets all of them be selected eventually.
  const double dropped_score = num_trees_ > 0 ? std::max(mean_dropped_score_, 1e-12 / real_indices.size()) : 0;
  for (int real_index : real_indices) {
    scores_.push_back(dropped_score * (1 - 1e-3 * HashToUniform(0, class_id_, num_trees_, real_index)));
  }
  for (const FeatureState& state : std::exchange(retained_features_, {})) {
    scores_[state.feature] = state.score;
    num_trees_since_selected_[state.feature] = state.num_trees_since_selected;
    tree_gains_[state.feature] = state.tree_gain;
  }
}

std::vector<double> Policy::ComputeSortKeys(const Settings& settings, const UsableFeatureList& candidates) const {
  std::vector<double> keys = scores_;
  if (!settings.stochastic) return keys;
  const double max_score = *std::max_element(scores_.begin(), scores_.end());
  // Gumbel top-K sampling. Dividing every key by a large beta preserves their order and prevents overflow.
  const double scale = std::max(1.0, settings.beta);
  // Gain fractions are proportional to the fourth power of gains, and beta is an exponent of gains.
  const double power = settings.beta / scale / (scores_are_gains_ ? 1 : 4);
  for (int feature : candidates) {
    const double log_weight = max_score > 0 ? std::log(scores_[feature] / max_score + 1e-12) : 0;
    const double gumbel =
        -std::log(-std::log(HashToUniform(settings.seed, class_id_, num_trees_, features_->real_indices[feature])));
    keys[feature] = power * log_weight + gumbel / scale;
  }
  return keys;
}

// Each feature is explored at a frequency proportional to the square root of its score. A low fraction of a high-gain
// tree is uninformative once trees have much lower gains, so the exploration bonus grows as the tree gain decays.
double Policy::ComputeExplorationPriority(int feature) const {
  const double gain_decay_ratio =
      tree_gains_[feature] > latest_tree_gain_ ? tree_gains_[feature] / latest_tree_gain_ : 1;
  const double exploration_bonus = std::min(1.0, kMinExplorationBonus * ComputeFourthPower(gain_decay_ratio));
  return (1.0 + num_trees_since_selected_[feature]) * std::sqrt(scores_[feature] + exploration_bonus / scores_.size());
}

UsableFeatureList Policy::SelectFeatures(const Settings& settings, const UsableFeatureList& candidates) const {
  const int num_candidates = static_cast<int>(candidates.size());
  const double rate = settings.is_automatic() ? budget_.GetFeatureRate(num_candidates)
                                              : settings.feature_rate.value_or(kPaperFeatureRate);
  const int num_selected = ComputeNumSelected(rate, num_candidates);
  if (num_trees_ < settings.warmup_trees || num_selected >= num_candidates) return candidates;

  std::vector<double> keys = ComputeSortKeys(settings, candidates);
  const auto is_before = [&](int a, int b) { return std::tuple(-keys[a], a) < std::tuple(-keys[b], b); };
  UsableFeatureList selection = candidates;
  const auto first_explored =
      selection.begin() + (num_selected - ComputeNumExplored(settings.explore_rate, num_selected));
  std::nth_element(selection.begin(), first_explored, selection.end(), is_before);
  std::for_each(first_explored, selection.end(),
                [&](int feature) { keys[feature] = ComputeExplorationPriority(feature); });
  std::nth_element(first_explored, selection.begin() + num_selected, selection.end(), is_before);
  selection.resize(num_selected);
  std::sort(selection.begin(), selection.end());
  return selection;
}

void Policy::UpdateScoresFromMaxGains(double alpha, const UsableFeatureList& selection,
                                      const TreeGainStats& gain_stats) {
  scores_are_gains_ = true;
  for (double& score : scores_) score *= 1 - alpha;
  for (size_t i = 0; i < selection.size(); ++i) scores_[selection[i]] += alpha * gain_stats.max_gains[i];
}

void Policy::UpdateScoresFromGainFractions(double alpha, const UsableFeatureList& selection,
                                           const TreeGainStats& gain_stats) {
  // The scores of the paper's update rule are gains. If that rule was used until now, normalize them to fractions.
  if (std::exchange(scores_are_gains_, false)) NormalizeToUnitSum(&scores_);
  const std::vector<double> gain_fractions = ComputeGainFractions(gain_stats);
  latest_tree_gain_ = 0;
  for (const auto& gains : gain_stats.gains_by_split) {
    latest_tree_gain_ += *std::max_element(gains.begin(), gains.end());
  }
  for (size_t i = 0; i < selection.size(); ++i) {
    tree_gains_[selection[i]] = latest_tree_gain_;
    double& score = scores_[selection[i]];
    score += (num_trees_since_selected_[selection[i]] == kNeverSelected ? 1 : alpha) * (gain_fractions[i] - score);
  }
}

void Policy::UpdateScores(const Settings& settings, const UsableFeatureList& candidates,
                          const UsableFeatureList& selection, const TreeGainStats& gain_stats) {
  if (settings.is_automatic() && num_trees_ > settings.warmup_trees) {
    std::vector<int> num_trees_since_selected;
    for (int feature : selection) num_trees_since_selected.push_back(num_trees_since_selected_[feature]);
    budget_.UpdateFeatureRate(static_cast<int>(candidates.size()), num_trees_since_selected, gain_stats);
  }
  if (settings.explore_rate == 0) {
    UpdateScoresFromMaxGains(settings.alpha, selection, gain_stats);
  } else {
    UpdateScoresFromGainFractions(settings.alpha, selection, gain_stats);
  }
  for (int feature : candidates) {
    num_trees_since_selected_[feature] += num_trees_since_selected_[feature] < kNeverSelected;
  }
  for (int feature : selection) num_trees_since_selected_[feature] = 0;
  ++num_trees_;
}

}  // namespace LightGBM::ema_fs
