// The four index spaces of features. Each converts to int, but not to another, and int converts only explicitly.
#ifndef EMA_FS_COMMON_FEATURE_INDEX_H_
#define EMA_FS_COMMON_FEATURE_INDEX_H_

#include <vector>

namespace LightGBM::ema_fs {

template <typename Space>
class FeatureIndex {
 public:
  FeatureIndex() = default;
  explicit constexpr FeatureIndex(int value) : value_(value) {}
  template <typename OtherSpace>
  FeatureIndex(FeatureIndex<OtherSpace>) = delete;

  constexpr operator int() const { return value_; }
  FeatureIndex& operator++() {
    ++value_;
    return *this;
  }

 private:
  int value_;
};

// A column of the user's data, as models store it. It is equal on all ranks.
using RealFeatureIndex = FeatureIndex<struct RealFeatureSpace>;
// A feature of LightGBM's Dataset. Bundling orders these, so they differ between ranks.
using InnerFeatureIndex = FeatureIndex<struct InnerFeatureSpace>;
// The position of a real feature among those that are neither constant nor ignored. It is equal on all ranks.
using UsableFeatureIndex = FeatureIndex<struct UsableFeatureSpace>;
// The position of a feature among those selected for one tree.
using SelectionIndex = FeatureIndex<struct SelectionSpace>;

// In ascending order.
using UsableFeatureList = std::vector<UsableFeatureIndex>;

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_COMMON_FEATURE_INDEX_H_
