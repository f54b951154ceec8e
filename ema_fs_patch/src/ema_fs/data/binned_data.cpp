#include <ema_fs/data/binned_data.h>

namespace LightGBM::ema_fs {
namespace {

constexpr double kMaxSparseDensity = 0.15;
// Scanning up to this many bins costs less than refinement. Coarse bins then save time only by accumulating two
// features per update, which needs at least kMinRowsForPairing rows.
constexpr int kMaxDirectScanBins = 64;
constexpr data_size_t kMinRowsForPairing = 8192;

}  // namespace

BinnedData::BinnedData(const Dataset& dataset) : dataset_(dataset), coarse_bin_mappers_(dataset.num_features()) {
  for (InnerFeatureIndex index(0); index < dataset.num_features(); ++index) {
    const BinFeature& feature = features_.emplace_back(dataset, index);
    if (index == 0 || dataset.FeatureBin(index) != dataset.FeatureBin(index - 1)) {
      const BinColumn& column = columns_.emplace_back(GetBinColumn(dataset, index));
      num_stored_bytes_ +=
          column.is_dense() ? column.bits / 8.0 * num_rows() : (1 + column.bits / 8.0) * column.sparse.count;
      densities_.push_back(0);
    }
    column_index_by_feature_.push_back(num_columns() - 1);
    densities_.back() += 1 - feature.mapper->sparse_rate();
    num_bins_ += feature.metadata.num_bin;
  }
  for (int feature : dataset.ValidFeatureIndices()) {
    inner_index_by_usable_index_.push_back(GetInnerIndex(RealFeatureIndex(feature)));
  }
}

bool BinnedData::is_sparse(int column_index) const {
  return !columns_[column_index].is_dense() || densities_[column_index] < kMaxSparseDensity;
}

bool BinnedData::CanCoarsen(InnerFeatureIndex feature) const {
  const int column = column_index(feature);
  const auto is_in_column = [&](int neighbor) {
    return neighbor >= 0 && neighbor < num_features() && column_index_by_feature_[neighbor] == column;
  };
  const BinMetadata& metadata = features_[feature].metadata;
  return metadata.is_numerical && !is_in_column(feature - 1) && !is_in_column(feature + 1) &&
         (metadata.num_bin > kMaxDirectScanBins || (!is_sparse(column) && num_rows() >= kMinRowsForPairing));
}

const CoarseBinMapper& BinnedData::GetCoarseBinMapper(InnerFeatureIndex feature) const {
  LazyCoarseBinMapper& lazy_mapper = coarse_bin_mappers_[feature];
  std::call_once(lazy_mapper.once, [&] { lazy_mapper.mapper = std::make_unique<CoarseBinMapper>(features_[feature]); });
  return *lazy_mapper.mapper;
}

}  // namespace LightGBM::ema_fs
