#ifndef EMA_FS_SCREENING_TREE_GAIN_STATS_H_
#define EMA_FS_SCREENING_TREE_GAIN_STATS_H_

#include <ema_fs/common/feature_index.h>

#include <cstddef>
#include <vector>

namespace LightGBM::ema_fs {

// The feature gains of one tree. Vectors of gains are in the order of the tree's selection.
struct TreeGainStats {
  size_t num_features = 0;
  // For the paper's update rule: the maximum gain of each feature over all nodes.
  std::vector<double> max_gains = {};
  // For each node that was split, the gain of each feature.
  std::vector<std::vector<float>> gains_by_split = {};
  // The coarse features whose gain at full resolution was much greater than the coarse estimate.
  std::vector<RealFeatureIndex> underresolved_features = {};

  // The expected gain of a split at a random threshold: the sum of squared gradients divided by the sum of hessians.
  double mean_null_gain = 0;
  double num_rows = 0;
  double learning_rate = 0;

  // In units of mean_null_gain, the gain of an uninformative split is chi-squared distributed. This approximates the
  // maximum over the millions of splits that a tree evaluates.
  double GetNullGainThreshold() const { return 25 * mean_null_gain; }
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_SCREENING_TREE_GAIN_STATS_H_
