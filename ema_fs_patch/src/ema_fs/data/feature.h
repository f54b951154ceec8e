#ifndef EMA_FS_DATA_FEATURE_H_
#define EMA_FS_DATA_FEATURE_H_

#include <LightGBM/dataset.h>
#include <ema_fs/common/feature_index.h>
#include <ema_fs/data/column.h>

#include <cstdint>
#include <vector>

namespace LightGBM::ema_fs {

// The properties of a histogram's bins that the split search needs.
struct BinMetadata {
  bool is_numerical;
  int num_bin;
  int most_freq_bin;  // not accumulated: its sums are the leaf's sums minus those of the other bins
  int missing_bin;    // assigned to the child that gives the higher gain; -1 for none
  bool missing_is_nan;
};

// The inclusive range of stored values [first, last].
struct ValueRange {
  uint32_t first, last;
};

// A feature of a Dataset, and where its bins are stored.
struct BinFeature {
  BinFeature(const Dataset& data, InnerFeatureIndex inner_index);

  // Returns the stored values that a split sends left, as ascending, non-adjacent ranges.
  std::vector<ValueRange> GetLeftRangesOfThreshold(uint32_t threshold, bool default_left) const;
  std::vector<ValueRange> GetLeftRangesOfCategories(std::vector<uint32_t> bins) const;

  const BinMapper* mapper;
  RealFeatureIndex real_index;  // its index among the user's columns
  BinMetadata metadata;
  uint32_t first_value;  // bin b is stored as first_value + b, unless it is the most frequent
};

// Returns the column that stores a feature.
BinColumn GetBinColumn(const Dataset& data, InnerFeatureIndex inner_index);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_DATA_FEATURE_H_
