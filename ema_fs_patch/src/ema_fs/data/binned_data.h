#ifndef EMA_FS_DATA_BINNED_DATA_H_
#define EMA_FS_DATA_BINNED_DATA_H_

#include <ema_fs/data/coarse_bin_mapper.h>
#include <ema_fs/data/feature.h>

#include <memory>
#include <mutex>
#include <vector>

namespace LightGBM::ema_fs {

// The tree learner's immutable view of a training set. A bin column stores one feature or one bundle. Thread-safe.
class BinnedData {
 public:
  explicit BinnedData(const Dataset& dataset);

  const Dataset& dataset() const { return dataset_; }
  data_size_t num_rows() const { return dataset_.num_data(); }
  int num_features() const { return static_cast<int>(features_.size()); }
  int num_columns() const { return static_cast<int>(columns_.size()); }
  int64_t num_bins() const { return num_bins_; }
  double num_stored_bytes() const { return num_stored_bytes_; }

  // Negative if the feature is constant or ignored.
  InnerFeatureIndex GetInnerIndex(RealFeatureIndex feature) const {
    return InnerFeatureIndex(dataset_.InnerFeatureIndex(feature));
  }
  InnerFeatureIndex GetInnerIndex(UsableFeatureIndex feature) const { return inner_index_by_usable_index_[feature]; }
  const BinFeature& feature(InnerFeatureIndex feature) const { return features_[feature]; }
  int column_index(InnerFeatureIndex feature) const { return column_index_by_feature_[feature]; }

  const BinColumn& column(int column_index) const { return columns_[column_index]; }
  // The estimated fraction of a column's rows whose stored value is not 0.
  double density(int column_index) const { return densities_[column_index]; }
  // Whether iterating over only the nonzero rows is faster.
  bool is_sparse(int column_index) const;

  // Whether coarse bins would reduce a feature's cost. Always false for a bundled feature.
  bool CanCoarsen(InnerFeatureIndex feature) const;
  const CoarseBinMapper& GetCoarseBinMapper(InnerFeatureIndex feature) const;

 private:
  struct LazyCoarseBinMapper {
    std::once_flag once;
    std::unique_ptr<CoarseBinMapper> mapper;
  };

  const Dataset& dataset_;
  std::vector<BinFeature> features_;
  std::vector<InnerFeatureIndex> inner_index_by_usable_index_;
  std::vector<int> column_index_by_feature_;
  std::vector<BinColumn> columns_;
  std::vector<double> densities_;
  int64_t num_bins_ = 0;
  double num_stored_bytes_ = 0;
  mutable std::vector<LazyCoarseBinMapper> coarse_bin_mappers_;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_DATA_BINNED_DATA_H_
