#include <ema_fs/tree/monotone_constraints.h>

#include <treelearner/monotone_constraints.hpp>

#include <algorithm>

namespace LightGBM::ema_fs {

MonotoneConstraints::MonotoneConstraints(const Config& config, const BinnedData& data) : config_(config), data_(data) {}
MonotoneConstraints::~MonotoneConstraints() = default;

void MonotoneConstraints::Configure() {
  const std::string& method = config_.monotone_constraints_method;
  const bool is_enabled = !config_.monotone_constraints.empty();
  affects_other_leaves_ = is_enabled && (method == "intermediate" || method == "advanced");
  depends_on_threshold_ = is_enabled && method == "advanced";
  // Per-threshold bounds do not account for missing values, which can go to either child.
  for (InnerFeatureIndex feature(0); depends_on_threshold_ && feature < data_.num_features(); ++feature) {
    const BinFeature& binned = data_.feature(feature);
    depends_on_threshold_ = !binned.metadata.is_numerical || binned.mapper->missing_type() == MissingType::None;
  }
  const int num_leaves = config_.num_leaves;
  if (depends_on_threshold_) {
    constraints_ = std::make_unique<AdvancedLeafConstraints>(&config_, num_leaves, data_.num_features());
  } else if (affects_other_leaves_) {
    constraints_ = std::make_unique<IntermediateLeafConstraints>(&config_, num_leaves);
  } else {
    constraints_ = is_enabled ? std::make_unique<BasicLeafConstraints>(num_leaves) : nullptr;
  }
}

void MonotoneConstraints::BeginTree(const Tree* tree) {
  if (!constraints_) return;
  constraints_->Reset();
  constraints_->ShareTreePointer(tree);
  best_split_by_leaf_.assign(config_.num_leaves, {});
}

std::pair<double, double> MonotoneConstraints::GetOutputBounds(int leaf, InnerFeatureIndex feature) const {
  BasicConstraint bounds;
  if (constraints_) {
    const FeatureConstraint& constraint = *constraints_->GetFeatureConstraint(leaf, feature);
    constraint.InitCumulativeConstraints(true);
    bounds = constraint.LeftToBasicConstraint();
  }
  return {bounds.min, bounds.max};
}

void MonotoneConstraints::FillBounds(int leaf, InnerFeatureIndex feature, int num_thresholds,
                                     double* lane_bounds) const {
  constraints_->RecomputeConstraintsIfNeeded(constraints_.get(), feature, ~leaf,
                                             data_.feature(feature).metadata.num_bin);
  const FeatureConstraint& constraint = *constraints_->GetFeatureConstraint(leaf, feature);
  constraint.InitCumulativeConstraints(true);
  for (int threshold = num_thresholds - 1; threshold >= 0; --threshold) {
    constraint.Update(threshold + 1);
    const BasicConstraint left = constraint.LeftToBasicConstraint(), right = constraint.RightToBasicConstraint();
    double* destination = lane_bounds + threshold * 4 * kBatchSize;
    for (double bound : {left.min, left.max, right.min, right.max}) {
      *std::exchange(destination, destination + kBatchSize) = bound;
    }
  }
}

double MonotoneConstraints::GetGainPenalty(int leaf) const {
  return constraints_ ? constraints_->ComputeMonotoneSplitGainPenalty(leaf, config_.monotone_penalty) : 1;
}

void MonotoneConstraints::ConstrainForcedSplit(int leaf, InnerFeatureIndex feature, SplitInfo* split) const {
  if (!constraints_) return;
  double &left = split->left_output, &right = split->right_output;
  split->monotone_type = direction(RealFeatureIndex(split->feature));
  if (split->monotone_type * left > split->monotone_type * right) {
    const double left_weight = split->left_sum_hessian / (split->left_sum_hessian + split->right_sum_hessian);
    left = right = left_weight * left + (1 - left_weight) * right;
  }
  // These are the tightest bounds of any threshold.
  const auto [min_output, max_output] = GetOutputBounds(leaf, feature);
  for (double* output : {&left, &right}) *output = std::min(std::max(*output, min_output), max_output);
}

void MonotoneConstraints::RecordGain(int leaf, double gain) {
  if (constraints_) best_split_by_leaf_[leaf].gain = gain;
}

void MonotoneConstraints::BeforeSplit(int leaf, int right, const SplitInfo& split) {
  if (constraints_) constraints_->BeforeSplit(leaf, right, split.monotone_type);
}

std::vector<int> MonotoneConstraints::AfterSplit(int leaf, int right, InnerFeatureIndex feature,
                                                 const SplitInfo& split) {
  if (!constraints_) return {};
  return constraints_->Update(data_.feature(feature).metadata.is_numerical, leaf, right, split.monotone_type,
                              split.right_output, split.left_output, feature, split, best_split_by_leaf_);
}

}  // namespace LightGBM::ema_fs
