#ifndef EMA_FS_TREE_CPU_CATEGORICAL_SPLIT_FINDER_H_
#define EMA_FS_TREE_CPU_CATEGORICAL_SPLIT_FINDER_H_

#include <LightGBM/config.h>
#include <LightGBM/utils/random.h>
#include <ema_fs/kernels/kernels.h>
#include <treelearner/split_info.hpp>

#include <vector>

namespace LightGBM::ema_fs {

// LightGBM's split search for a categorical feature, bit-identical: one-vs-rest if there are few categories, and
// otherwise prefixes and suffixes of their order by gradient / hessian. Each thread needs its own instance.
class CategoricalSplitFinder {
 public:
  CategoricalSplitFinder(const Config& config, const Kernels& kernels) : config_(config), kernels_(kernels) {}

  // Returns whether the feature is splittable, as in BatchSplits. If `random` is not null, only one randomly sampled
  // threshold is evaluated.
  bool FindBestSplit(const LeafSums& leaf, const HistogramEntry* bins, int num_bin, Random* random, SplitInfo* split);

 private:
  void SortExtremes(int count);

  const Config& config_;
  const Kernels& kernels_;
  std::vector<int> sorted_bins_, unsorted_bins_;  // bins
  std::vector<double> keys_;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_CPU_CATEGORICAL_SPLIT_FINDER_H_
