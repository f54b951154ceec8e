#ifndef EMA_FS_PREDICT_TREE_PROGRAM_H_
#define EMA_FS_PREDICT_TREE_PROGRAM_H_

#include <LightGBM/tree.h>
#include <ema_fs/data/feature.h>
#include <ema_fs/kernels/kernels.h>

#include <algorithm>
#include <functional>
#include <unordered_map>
#include <vector>

namespace LightGBM::ema_fs {

// Trees compiled to lists of SplitInstructions, which a SIMD kernel executes. A column has one integer code per row:
// the Dataset's bin in training, and a code that BatchPredictor computes in prediction. Every row starts in slot 0,
// each instruction moves the matching rows to another slot, and the final slot identifies the leaf.
class TreeProgram {
 public:
  static constexpr int kMaxLeaves = 256;

  // The codes of `column` that a split sends left.
  struct SplitCondition {
    int column;
    uint32_t num_codes;
    std::vector<ValueRange> left;  // ascending and non-adjacent
  };

  // One byte per row: the column's code minus `base`, clamped to [0, 255]. Few columns need more than one plane.
  struct Plane {
    int column;
    uint32_t base;

    uint8_t EncodeByte(uint32_t code) const { return static_cast<uint8_t>(std::clamp(code, base, base + 255) - base); }
  };

  // `get_condition(node, condition)` must fill in the condition of the split `node`.
  void AddTree(const Tree& tree, const std::function<void(int node, SplitCondition* condition)>& get_condition);

  const std::vector<Plane>& planes() const { return planes_; }

  // Writes the final slot of each row to `slots`.
  void EvaluateTree(const Kernels& kernels, int tree, const uint8_t* const* planes, int num_rows, uint8_t* slots) const;

  // The leaf indices and the leaf outputs of `tree`, indexed by slot.
  const uint8_t* leaves(int tree) const { return &leaves_[tree_offsets_[tree].slot]; }
  const double* outputs(int tree) const { return &outputs_[tree_offsets_[tree].slot]; }

 private:
  struct ByteRange {
    uint32_t base;
    uint8_t first, last;
  };

  struct TreeOffsets {
    size_t instruction, set, slot;
  };

  static void SplitRangesByPlane(const std::vector<ValueRange>& ranges, uint32_t num_codes,
                                 std::vector<ByteRange>* byte_ranges);
  void AddInstructions(int column, const std::vector<ByteRange>& byte_ranges, uint8_t source_slot, uint8_t target_slot);

  std::vector<Plane> planes_;
  std::unordered_map<uint64_t, uint32_t> plane_index_by_key_;
  std::vector<SplitInstruction> instructions_;
  std::vector<ByteSet> sets_;
  std::vector<uint8_t> leaves_;
  std::vector<double> outputs_;
  std::vector<TreeOffsets> tree_offsets_ = {{}};  // one entry per tree, plus the end offsets
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_PREDICT_TREE_PROGRAM_H_
