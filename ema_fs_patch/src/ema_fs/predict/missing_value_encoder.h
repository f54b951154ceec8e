#ifndef EMA_FS_PREDICT_MISSING_VALUE_ENCODER_H_
#define EMA_FS_PREDICT_MISSING_VALUE_ENCODER_H_

#include <ema_fs/predict/input.h>
#include <ema_fs/predict/model.h>
#include <ema_fs/predict/tree_accessor.h>

namespace LightGBM::ema_fs {

// Reduces every numerical split to one comparison, `value <= threshold`. An encoded row has one slot per column and
// missing-value mode. A slot stores a missing value as -infinity if its mode sends it left, and as NaN otherwise.
class MissingValueEncoder {
 public:
  explicit MissingValueEncoder(const Model& model);

  const UsedColumns& columns() const { return columns_; }
  size_t size() const { return always_right_slot() + size_t{1}; }

  // Returns the slot that `node` reads. The first columns().size() slots are the raw values, which categorical splits
  // read.
  uint32_t GetSlot(const Tree& tree, int node) const {
    return GetMode(tree, node) * columns_.size() + columns_.GetIndex(tree.split_feature(node));
  }
  uint32_t always_right_slot() const { return num_modes_ * columns_.size(); }

  // Encodes consecutive rows into `out`, with a row stride of size().
  void EncodeRows(const Input& input, RowSet rows, double* out) const;

 private:
  enum Mode { kNanRight, kNanLeft, kZeroRight, kZeroLeft };

  static Mode GetMode(const Tree& tree, int node) {
    if (!tree.IsNumericalSplit(node)) return kNanRight;
    const bool is_left = TreeAccessor::IsNanLeft(tree, node);
    return static_cast<Mode>(
        (TreeAccessor::GetNodeMissingType(tree, node) == MissingType::Zero ? kZeroRight : kNanRight) + is_left);
  }

  UsedColumns columns_;
  uint32_t num_modes_ = kZeroRight;
};

// Calls Input::GatherRows, then rounds values within kZeroThreshold of 0 to 0 if input.rounds_to_zero is set.
void ReadRawValues(const Input& input, const UsedColumns& columns, RowSet rows, size_t stride, double* out);

// Whether a categorical split sends `value` left. `bitset` is the result of TreeAccessor::GetCategoryBitset.
inline bool IsInCategorySet(std::pair<const uint32_t*, int> bitset, double value) {
  return value > -1 && value < 32.0 * bitset.second && value < 0x1p31 &&
         (bitset.first[static_cast<int>(value) / 32] >> static_cast<int>(value) % 32 & 1);
}

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_PREDICT_MISSING_VALUE_ENCODER_H_
