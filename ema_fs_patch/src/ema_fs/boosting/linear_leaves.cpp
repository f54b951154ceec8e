#include <ema_fs/boosting/linear_leaves.h>

#include <ema_fs/common/execution_context.h>
#include <ema_fs/common/ordered_sum.h>

#include <Eigen/Dense>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace LightGBM::ema_fs {
namespace {

// A pivot below this fraction of the largest is rounding error, once the features are centered and scaled.
constexpr double kMinPivotRatio = 1e-10;

struct LeastSquaresSolution {
  std::vector<double> coefficients;
  Eigen::Index rank;
};

// The normal equations of a set of rows, excluding rows that contain NaN. The last term is the intercept.
struct NormalEquations {
  explicit NormalEquations(size_t num_terms)
      : products(num_terms * (num_terms + 1) / 2), gradient_products(num_terms) {}

  // Each column's `origin` is subtracted from its values.
  void AddRows(const std::vector<const float*>& columns, const std::vector<double>& origin, const data_size_t* row,
               const data_size_t* end, const score_t* gradients, const score_t* hessians) {
    const size_t num_terms = gradient_products.size();
    std::vector<double> values(num_terms, 1);
    for (; row != end; ++row) {
      size_t num_valid = 0;
      while (num_valid < columns.size() &&
             !std::isnan(values[num_valid] = columns[num_valid][*row] - origin[num_valid]))
        ++num_valid;
      if (num_valid < columns.size()) continue;
      if (num_complete_rows++ == 0) first_complete_row = *row;
      double* product = products.data();
      for (size_t i = 0; i < num_terms; ++i) {
        gradient_products[i] += values[i] * gradients[*row];
        const double weighted_value = values[i] * hessians[*row];
        for (size_t j = i; j < num_terms; ++j) *product++ += weighted_value * values[j];
      }
    }
  }

  void AddEquations(const NormalEquations& other) {
    std::transform(products.begin(), products.end(), other.products.begin(), products.begin(), std::plus<>());
    std::transform(gradient_products.begin(), gradient_products.end(), other.gradient_products.begin(),
                   gradient_products.begin(), std::plus<>());
    if (num_complete_rows == 0) first_complete_row = other.first_complete_row;
    num_complete_rows += other.num_complete_rows;
  }

  Eigen::MatrixXd GetMatrix(double ridge) const {
    const auto num_terms = static_cast<Eigen::Index>(gradient_products.size());
    Eigen::MatrixXd matrix(num_terms, num_terms);
    auto product = products.begin();
    for (Eigen::Index i = 0; i < num_terms; ++i) {
      for (Eigen::Index j = i; j < num_terms; ++j) matrix(i, j) = matrix(j, i) = *product++;
      if (i + 1 < num_terms) matrix(i, i) += ridge;
    }
    return matrix;
  }

  // Bit-identical to LightGBM's solution.
  LeastSquaresSolution SolveDirect(double ridge) const {
    const Eigen::FullPivLU<Eigen::MatrixXd> decomposition(GetMatrix(ridge));
    const Eigen::MatrixXd right_hand_side = Eigen::MatrixXd::Map(gradient_products.data(), gradient_products.size(), 1);
    const Eigen::MatrixXd solution = -decomposition.inverse() * right_hand_side;
    return {{solution.data(), solution.data() + solution.size()}, decomposition.rank()};
  }

  // Scales the diagonal to 1 first, so that the rank does not depend on the units of the features.
  LeastSquaresSolution SolveEquilibrated(double ridge) const {
    Eigen::MatrixXd matrix = GetMatrix(ridge), right_hand_side(gradient_products.size(), 1);
    std::vector<double> scales(gradient_products.size());
    for (Eigen::Index i = 0; i < matrix.rows(); ++i) scales[i] = matrix(i, i) > 0 ? 1 / std::sqrt(matrix(i, i)) : 0;
    for (Eigen::Index i = 0; i < matrix.rows(); ++i) {
      right_hand_side(i) = gradient_products[i] * scales[i];
      for (Eigen::Index j = 0; j < matrix.cols(); ++j) matrix(i, j) *= scales[i] * scales[j];
    }
    Eigen::FullPivLU<Eigen::MatrixXd> decomposition(matrix);
    decomposition.setThreshold(kMinPivotRatio);
    const Eigen::MatrixXd solution = -decomposition.inverse() * right_hand_side;
    std::transform(scales.begin(), scales.end(), solution.data(), scales.begin(), std::multiplies<>());
    return {scales, decomposition.rank()};
  }

  std::vector<double> products;  // the upper triangle, row by row
  std::vector<double> gradient_products;
  size_t num_complete_rows = 0;
  data_size_t first_complete_row = 0;
};

// A feature with a large offset or scale, such as a timestamp, makes the normal equations singular in double precision
// although the rows determine the model. In that case the features are centered on the first complete row, and the
// equations are solved again.
std::vector<double> SolveLeaf(const NormalEquations& equations, const std::vector<const float*>& columns,
                              const std::vector<data_size_t>& rows, const score_t* gradients, const score_t* hessians,
                              double ridge) {
  const LeastSquaresSolution direct = equations.SolveDirect(ridge);
  if (static_cast<size_t>(direct.rank) > columns.size()) return direct.coefficients;
  std::vector<double> origin;
  for (const float* column : columns) origin.push_back(column[equations.first_complete_row]);
  NormalEquations centered(columns.size() + 1);
  centered.AddRows(columns, origin, rows.data(), rows.data() + rows.size(), gradients, hessians);
  LeastSquaresSolution stable = centered.SolveEquilibrated(ridge);
  if (stable.rank <= direct.rank) return direct.coefficients;
  stable.coefficients.back() -= std::inner_product(origin.begin(), origin.end(), stable.coefficients.begin(), 0.0);
  return stable.coefficients;
}

// Whether LightGBM would train on a Dataset copy of `bag`, whose rows it then partitions evenly among its threads.
bool UsesBaggingSubset(const Config& config, const Dataset& data, RowSet bag) {
  if (config.data_sample_strategy == "goss") return config.top_rate + config.other_rate <= 0.5;
  const bool is_balanced_bagging = config.pos_bagging_fraction < 1 || config.neg_bagging_fraction < 1;
  const double bag_fraction = is_balanced_bagging ? 1.0 * bag.count / data.num_data() : config.bagging_fraction;
  return bag_fraction <= 0.5 * config.bagging_freq && data.num_feature_groups() < 100;
}

}  // namespace

bool LinearLeaves::HasInfiniteValues(int inner_feature_index) {
  const auto [entry, is_new] = has_infinite_values_.try_emplace(inner_feature_index);
  if (is_new) {
    const float* values = data_.raw_index(inner_feature_index);
    entry->second = std::any_of(values, values + data_.num_data(), [](float value) { return std::isinf(value); });
  }
  return entry->second;
}

// Returns the first row of the block of each of LightGBM's threads, followed by the number of rows.
std::vector<data_size_t> LinearLeaves::GetBlockStarts(RowSet bag) const {
  if (!UsesBaggingSubset(config_, data_, bag)) bag = {nullptr, 0, data_.num_data()};
  const int num_blocks = bag.count > 1024 ? ExecutionContext(config_.num_threads).num_threads() : 1;
  std::vector<data_size_t> starts(num_blocks + 1, data_.num_data());
  for (int block = 0; block < std::min(num_blocks, bag.count); ++block)
    starts[block] = bag[GetStaticBlockStart(bag.count, block, num_blocks)];
  return starts;
}

std::vector<std::vector<double>> LinearLeaves::SolveLeaves(const Tree& tree,
                                                           const std::vector<std::vector<int>>& features,
                                                           const RowsByLeaf& rows, RowSet bag, const score_t* gradients,
                                                           const score_t* hessians) {
  const ExecutionContext execution(config_.num_threads);
  const std::vector<data_size_t> starts = GetBlockStarts(bag);
  const int num_leaves = tree.num_leaves(), num_blocks = static_cast<int>(starts.size()) - 1;
  std::vector<NormalEquations> partial_equations(size_t{1} * num_leaves * num_blocks, NormalEquations(0));
  std::vector<std::vector<const float*>> columns(num_leaves);
  for (int leaf = 0; leaf < num_leaves; ++leaf) {
    for (int inner_feature_index : features[leaf]) columns[leaf].push_back(data_.raw_index(inner_feature_index));
  }
  execution.ParallelFor(num_leaves * num_blocks, execution.GetNumThreadsForCost(20.0 * bag.count), [&](int task, int) {
    const int block = task / num_leaves, leaf = task % num_leaves;
    const auto find_row = [&](data_size_t row) {
      return std::lower_bound(rows[leaf].data(), rows[leaf].data() + rows[leaf].size(), row);
    };
    NormalEquations block_equations(columns[leaf].size() + 1);
    block_equations.AddRows(columns[leaf], std::vector<double>(columns[leaf].size()), find_row(starts[block]),
                            find_row(starts[block + 1]), gradients, hessians);
    partial_equations[task] = std::move(block_equations);
  });

  std::vector<std::vector<double>> models(num_leaves);
  execution.ParallelFor(num_leaves, execution.GetNumThreadsForCost(2000.0 * num_leaves), [&](int leaf, int) {
    NormalEquations& leaf_equations = partial_equations[leaf];
    for (int block = 1; block < num_blocks; ++block)
      leaf_equations.AddEquations(partial_equations[block * num_leaves + leaf]);
    // The split search did not enforce min_data_in_leaf on the rows without NaN, and a fit to few rows has large
    // extrapolation errors.
    const size_t num_terms = features[leaf].size() + 1;
    const size_t min_rows = leaf_equations.num_complete_rows == rows[leaf].size()
                                ? num_terms
                                : std::max<size_t>(2 * num_terms, config_.min_data_in_leaf);
    if (leaf_equations.num_complete_rows < min_rows) return;
    models[leaf] = SolveLeaf(leaf_equations, columns[leaf], rows[leaf], gradients, hessians, config_.linear_lambda);
  });
  return models;
}

void LinearLeaves::FitLeaves(const RowsByLeaf& rows, RowSet bag, const score_t* gradients, const score_t* hessians,
                             Tree* tree) {
  std::vector<std::vector<int>> features(tree->num_leaves());
  for (int leaf = 0; leaf < tree->num_leaves(); ++leaf) {
    const std::vector<int> branch = tree->branch_features(leaf);
    for (int real_feature_index : std::set<int>(branch.begin(), branch.end())) {
      const int inner_feature_index = data_.InnerFeatureIndex(real_feature_index);
      const bool is_numerical = data_.FeatureBinMapper(inner_feature_index)->bin_type() == BinType::NumericalBin;
      if (is_numerical && !HasInfiniteValues(inner_feature_index)) features[leaf].push_back(inner_feature_index);
    }
  }
  const auto models = SolveLeaves(*tree, features, rows, bag, gradients, hessians);
  for (int leaf = 0; leaf < tree->num_leaves(); ++leaf) {
    tree->SetLeafConst(leaf, models[leaf].empty() ? tree->LeafOutput(leaf) : models[leaf].back());
    std::vector<int> inner_feature_indices, real_feature_indices;
    std::vector<double> coefficients;
    for (size_t i = 0; i + 1 < models[leaf].size(); ++i) {
      if (!(std::fabs(models[leaf][i]) > kZeroThreshold)) continue;
      coefficients.push_back(models[leaf][i]);
      real_feature_indices.push_back(data_.RealFeatureIndex(inner_feature_indices.emplace_back(features[leaf][i])));
    }
    tree->SetLeafFeaturesInner(leaf, inner_feature_indices);
    tree->SetLeafFeatures(leaf, real_feature_indices);
    tree->SetLeafCoeffs(leaf, coefficients);
  }
}

}  // namespace LightGBM::ema_fs
