#include <ema_fs/boosting/refit.h>

#include <ema_fs/boosting/linear_leaves.h>
#include <ema_fs/boosting/step_limit.h>
#include <ema_fs/common/execution_context.h>
#include <ema_fs/predict/tree_accessor.h>
#include <ema_fs/tree/split_info.h>

#include <algorithm>
#include <cmath>

namespace LightGBM {

double ObtainAutomaticInitialScore(const ObjectiveFunction* fobj, int class_id);

namespace ema_fs {
namespace {

// One value per internal node and leaf, indexed by LightGBM's node numbering, in which leaf i is ~i.
template <typename T>
class NodeArray {
 public:
  explicit NodeArray(const Tree& tree, T value = {})
      : num_leaves_(tree.num_leaves()), values_(2 * num_leaves_, value) {}
  T& operator[](int node) { return values_[num_leaves_ + node]; }

 private:
  int num_leaves_;
  std::vector<T> values_;
};

// The Newton step of each leaf.
std::vector<double> ComputeNewtonSteps(const Tree& tree, const std::vector<std::vector<data_size_t>>& rows,
                                       const score_t* gradients, const score_t* hessians, const Config& config) {
  const ExecutionContext execution(config.num_threads);
  NodeArray<GradientStats> sums(tree);
  execution.ParallelFor(tree.num_leaves(), execution.num_threads(), [&](int leaf, int) {
    GradientStats leaf_stats{0, 0, static_cast<data_size_t>(rows[leaf].size())};
    for (data_size_t row : rows[leaf]) leaf_stats.gradient += gradients[row], leaf_stats.hessian += hessians[row];
    sums[~leaf] = leaf_stats;
  });
  const std::vector<int> nodes = GetNodesBreadthFirst(tree);
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    const GradientStats left = sums[tree.left_child(*node)], right = sums[tree.right_child(*node)];
    sums[*node] = {left.gradient + right.gradient, left.hessian + right.hessian, left.count + right.count};
  }
  NodeArray<double> steps(tree);
  const SplitParams params = GetSplitParams(config);
  const auto set_step = [&](int node, double parent_step) {
    const double gradient = sums[node].gradient, hessian = sums[node].hessian + kEpsilon;
    steps[node] = node == 0 ? ComputeUnconstrainedOutput(params, gradient, hessian)
                            : GainCalculator<double>{params, parent_step}.ComputeLeafOutput(
                                  {gradient, hessian, 1.0 * sums[node].count});
  };
  set_step(0, 0);
  for (int node : nodes) {
    for (int child : {tree.left_child(node), tree.right_child(node)}) set_step(child, steps[node]);
  }
  std::vector<double> leaf_steps;
  for (int leaf = 0; leaf < tree.num_leaves(); ++leaf) leaf_steps.push_back(steps[~leaf]);
  return leaf_steps;
}

// As with monotone_constraints_method=basic, the leaf values of the two subtrees of a monotone split are clamped at the
// midpoint of their means. Here this applies only if their ranges overlap.
void EnforceMonotoneConstraints(const Tree& tree, const std::vector<int8_t>& directions, std::vector<double>* values) {
  const std::vector<int> nodes = GetNodesBreadthFirst(tree);
  NodeArray<std::vector<int>> leaves(tree);
  for (int leaf = 0; leaf < tree.num_leaves(); ++leaf) leaves[~leaf] = {leaf};
  const auto has_lower_value = [&](int a, int b) { return (*values)[a] < (*values)[b]; };
  const auto compute_mean = [&](const std::vector<int>& side) {
    double sum = 0, count = 0;
    for (int leaf : side) {
      const double weight = std::max(1, tree.data_count(~leaf));
      sum += weight * (*values)[leaf], count += weight;
    }
    return sum / count;
  };
  // Clamping all leaves of a subtree to the same bound preserves the constraints already enforced within it.
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    std::vector<int> low = std::move(leaves[tree.left_child(*node)]), high = std::move(leaves[tree.right_child(*node)]);
    const int direction = directions[tree.split_feature(*node)];
    if (direction < 0) std::swap(low, high);
    const double max_low_value = (*values)[*std::max_element(low.begin(), low.end(), has_lower_value)];
    const double min_high_value = (*values)[*std::min_element(high.begin(), high.end(), has_lower_value)];
    if (direction != 0 && max_low_value > min_high_value) {
      const double midpoint = std::clamp((compute_mean(low) + compute_mean(high)) / 2, min_high_value, max_low_value);
      for (int leaf : low) (*values)[leaf] = std::min((*values)[leaf], midpoint);
      for (int leaf : high) (*values)[leaf] = std::max((*values)[leaf], midpoint);
    }
    low.insert(low.end(), high.begin(), high.end());
    leaves[*node] = std::move(low);
  }
}

// The inputs for refitting one tree.
struct TreeRefitInputs {
  const score_t *gradients, *hessians;
  const double* scores;
  double bias;  // the initial score that the leaf values include in addition to the Newton step
  double shrinkage;
};

// Returns the leaf values that training would compute.
std::vector<double> ComputeLeafValues(const Tree& tree, const std::vector<std::vector<data_size_t>>& rows,
                                      const TreeRefitInputs& inputs, const ObjectiveFunction& objective,
                                      const Config& config) {
  std::vector<double> values = ComputeNewtonSteps(tree, rows, inputs.gradients, inputs.hessians, config);
  const ExecutionContext execution(config.num_threads);
  const auto get_residual = [&](const label_t* labels, int row) { return labels[row] - inputs.scores[row]; };
  execution.ParallelFor(
      tree.num_leaves(), objective.IsRenewTreeOutput() ? execution.num_threads() : 1, [&](int leaf, int) {
        double& value = values[leaf];
        const auto count = static_cast<data_size_t>(rows[leaf].size());
        if (count > 0 && objective.IsRenewTreeOutput()) {
          value = objective.RenewTreeOutput(value, get_residual, rows[leaf].data(), nullptr, count);
        }
        value = count > 0 ? inputs.bias + inputs.shrinkage * LimitStep(value, inputs.shrinkage, config)
                          : tree.LeafOutput(leaf);
      });
  if (!config.monotone_constraints.empty()) EnforceMonotoneConstraints(tree, config.monotone_constraints, &values);
  return values;
}

double ApplyDecayRate(double old_value, double new_value, const Config& config) {
  return config.refit_decay_rate * old_value + (1 - config.refit_decay_rate) * new_value;
}

// A leaf with too few rows to fit its linear model decays toward its constant output, values[leaf].
void RefitLinearLeaves(const RowsByLeaf& rows, const std::vector<double>& values, const TreeRefitInputs& inputs,
                       const Config& config, const Dataset& data, LinearLeaves* linear_leaves, Tree* tree) {
  std::vector<std::vector<int>> features(tree->num_leaves());
  for (int leaf = 0; leaf < tree->num_leaves(); ++leaf) {
    for (int real_feature_index : tree->LeafFeatures(leaf)) {
      const int inner_feature_index = features[leaf].emplace_back(data.InnerFeatureIndex(real_feature_index));
      if (inner_feature_index >= 0 && !linear_leaves->HasInfiniteValues(inner_feature_index)) continue;
      Log::Fatal("Cannot refit a linear tree: it uses feature %d, which %s in the new data", real_feature_index,
                 inner_feature_index < 0 ? "is constant or filtered out" : "has infinite values");
    }
  }
  const auto models = linear_leaves->SolveLeaves(*tree, features, rows, {nullptr, 0, data.num_data()}, inputs.gradients,
                                                 inputs.hessians);
  for (int leaf = 0; leaf < tree->num_leaves(); ++leaf) {
    if (rows[leaf].empty() && values[leaf] == tree->LeafOutput(leaf)) continue;
    const bool is_fitted = !features[leaf].empty() && !models[leaf].empty();
    std::vector<double> coefficients = tree->LeafCoeffs(leaf);
    for (size_t i = 0; i < coefficients.size(); ++i)
      coefficients[i] = ApplyDecayRate(coefficients[i], is_fitted ? inputs.shrinkage * models[leaf][i] : 0, config);
    tree->SetLeafCoeffs(leaf, coefficients);
    const double constant = is_fitted ? inputs.bias + inputs.shrinkage * models[leaf].back() : values[leaf];
    tree->SetLeafConst(leaf, ApplyDecayRate(tree->LeafConst(leaf), constant, config));
  }
}

double ComputeLinearOutput(const Tree& tree, int leaf, const Dataset& data, data_size_t row) {
  double output = tree.LeafConst(leaf);
  const std::vector<int> features = tree.LeafFeatures(leaf);
  const std::vector<double> coefficients = tree.LeafCoeffs(leaf);
  for (size_t i = 0; i < features.size(); ++i) {
    output += coefficients[i] * data.raw_index(data.InnerFeatureIndex(features[i]))[row];
  }
  return std::isnan(output) ? tree.LeafOutput(leaf) : output;
}

}  // namespace

void RefitTrees(const Config& config, const Dataset& data, const ObjectiveFunction* objective, bool is_forest,
                const int* leaf_indices, Trees* trees) {
  if (objective == nullptr) Log::Fatal("Cannot refit a model that has a custom objective");
  const size_t num_rows = data.num_data(), num_class = objective->NumModelPerIteration();
  const double* init_scores = data.metadata().init_score();
  std::vector<double> scores(num_rows * num_class), biases(num_class);
  if (init_scores) scores.assign(init_scores, init_scores + scores.size());
  for (size_t class_id = 0; class_id < num_class && !init_scores && config.boost_from_average; ++class_id) {
    biases[class_id] = ObtainAutomaticInitialScore(objective, static_cast<int>(class_id));
    std::fill_n(&scores[class_id * num_rows], num_rows, biases[class_id]);
  }

  std::vector<score_t> gradients(scores.size()), hessians(scores.size());
  std::vector<int> leaf_by_row(num_rows);
  LinearLeaves linear_leaves(config, data);
  for (size_t index = 0; index < trees->size(); ++index) {
    Tree& tree = *(*trees)[index];
    const size_t offset = index % num_class * num_rows;
    // Every tree of a random forest is treated as a first iteration. Tree::AddBias resets a tree's shrinkage to 1.
    const bool is_first_iteration = is_forest || index < num_class;
    if (offset == 0 && (index == 0 || !is_forest)) {
      objective->GetGradients(scores.data(), gradients.data(), hessians.data());
    }
    const TreeRefitInputs inputs{
        &gradients[offset], &hessians[offset], &scores[offset], is_first_iteration ? biases[index % num_class] : 0,
        is_first_iteration && !is_forest ? std::min(tree.shrinkage(), config.learning_rate) : tree.shrinkage()};
    std::vector<std::vector<data_size_t>> rows(tree.num_leaves());
    for (size_t row = 0; row < num_rows; ++row) {
      const int leaf = leaf_by_row[row] = leaf_indices[row * trees->size() + index];
      CHECK(leaf >= 0 && leaf < tree.num_leaves());
      rows[leaf].push_back(static_cast<data_size_t>(row));
    }

    std::vector<double> values{is_first_iteration && inputs.bias != 0 ? inputs.bias : tree.LeafOutput(0)};
    if (tree.num_leaves() > 1) values = ComputeLeafValues(tree, rows, inputs, *objective, config);
    if (tree.is_linear()) RefitLinearLeaves(rows, values, inputs, config, data, &linear_leaves, &tree);
    for (int leaf = 0; leaf < tree.num_leaves(); ++leaf) {
      if (values[leaf] != tree.LeafOutput(leaf))
        tree.SetLeafOutput(leaf, ApplyDecayRate(tree.LeafOutput(leaf), values[leaf], config));
    }
    for (size_t row = 0; row < num_rows && !is_forest; ++row) {
      const int leaf = leaf_by_row[row];
      scores[offset + row] +=
          (tree.is_linear() ? ComputeLinearOutput(tree, leaf, data, row) : tree.LeafOutput(leaf)) - inputs.bias;
    }
  }
}

}  // namespace ema_fs
}  // namespace LightGBM
