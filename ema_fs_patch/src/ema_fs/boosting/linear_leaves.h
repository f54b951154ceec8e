#ifndef EMA_FS_BOOSTING_LINEAR_LEAVES_H_
#define EMA_FS_BOOSTING_LINEAR_LEAVES_H_

#include <LightGBM/config.h>
#include <LightGBM/dataset.h>
#include <LightGBM/tree.h>
#include <ema_fs/common/row_set.h>
#include <ema_fs/tree/leaf.h>

#include <map>
#include <vector>

namespace LightGBM::ema_fs {

// For linear_tree: fits a ridge regression in each leaf of a grown tree, with LightGBM's order of floating-point
// operations.
class LinearLeaves {
 public:
  LinearLeaves(const Config& config, const Dataset& data) : config_(config), data_(data) {}

  // Returns for each leaf the coefficients of features[leaf] followed by the intercept, or an empty vector if the leaf
  // has too few rows.
  std::vector<std::vector<double>> SolveLeaves(const Tree& tree, const std::vector<std::vector<int>>& features,
                                               const RowsByLeaf& rows, RowSet bag, const score_t* gradients,
                                               const score_t* hessians);

  // Fits a linear model in each leaf, on the numerical features of its branch.
  void FitLeaves(const RowsByLeaf& rows, RowSet bag, const score_t* gradients, const score_t* hessians, Tree* tree);

  // Any nonzero coefficient of such a feature would make the scores of some rows infinite.
  bool HasInfiniteValues(int inner_feature_index);

 private:
  std::vector<data_size_t> GetBlockStarts(RowSet bag) const;

  const Config& config_;
  const Dataset& data_;
  std::map<int, bool> has_infinite_values_;  // by inner feature index
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_BOOSTING_LINEAR_LEAVES_H_
