#ifndef EMA_FS_TREE_CPU_FEATURE_BATCHES_H_
#define EMA_FS_TREE_CPU_FEATURE_BATCHES_H_

#include <ema_fs/tree/cpu/histogram/histogram_builder.h>
#include <ema_fs/tree/monotone_constraints.h>

#include <vector>

namespace LightGBM::ema_fs {

// Features whose histograms are stored and searched together: numerical features in SIMD lanes, or a single categorical
// feature, whose histogram is not transposed. A numerical feature that would leave most lanes unused is also stored
// alone.
struct FeatureBatch {
  BatchMetadata metadata;
  InnerFeatureIndex features[kBatchSize];
  RealFeatureIndex real_indices[kBatchSize];
  uint32_t block_offsets[kBatchSize];  // of each histogram in its HistogramBlock
  size_t offset;                       // of the batch in a leaf's histograms, in doubles
  uint8_t lane_mask, coarse_mask;      // the lanes that are in use, and those that have coarse bins
  bool is_numerical;

  size_t num_doubles() const {
    if (metadata.is_single_lane) return 2 * (metadata.num_bin + size_t{1}) + kBatchSize;  // padded for the scan's loads
    return is_numerical ? (metadata.num_bin + size_t{1}) * 2 * kBatchSize : 2 * size_t{1} * metadata.num_bin;
  }
};

// The batches of a tree, ordered by HistogramBlock.
class FeatureBatches {
 public:
  void PrepareLayout(const BinnedData& data, const MonotoneConstraints& monotone,
                     const std::vector<const HistogramBlock*>& blocks);

  int size() const { return static_cast<int>(batches_.size()); }
  const FeatureBatch& operator[](int batch_index) const { return batches_[batch_index]; }
  int num_blocks() const { return static_cast<int>(first_batch_by_block_.size()) - 1; }
  int begin(int block) const { return first_batch_by_block_[block]; }
  int end(int block) const { return first_batch_by_block_[block + 1]; }
  size_t num_doubles_per_leaf() const { return num_doubles_per_leaf_; }

  // Returns the batch index and lane of `feature`. The batch index is -1 if no batch has the feature.
  std::pair<int, int> FindFeatureLane(InnerFeatureIndex feature) const;

  // Copies a batch from `block_histograms` to its offset in `leaf_histograms`.
  void StoreBatch(const Kernels& kernels, int batch_index, const HistogramEntry* block_histograms,
                  const GradientStats& stats, double* leaf_histograms) const;

  // The inverse of StoreBatch, for one lane. Writes all bins of the feature.
  void ExtractHistogram(int batch_index, int lane, const double* leaf_histograms, HistogramEntry* bins) const;

 private:
  std::vector<FeatureBatch> batches_;
  std::vector<int> first_batch_by_block_;
  std::vector<int> lane_by_feature_;  // batch index * kBatchSize + lane; stale if in no batch
  size_t num_doubles_per_leaf_ = 0;
  std::vector<HistogramBlock::Slot> slots_;
};

// Sets the most frequent bin to `stats` minus the sum of the other bins, unless it is bin 0, which is never read.
void FixMostFrequentBin(int most_frequent_bin, int num_bin, const GradientStats& stats, HistogramEntry* bins);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_CPU_FEATURE_BATCHES_H_
