#include <ema_fs/predict/tree_program.h>

#include <limits>

namespace LightGBM::ema_fs {
namespace {

// In a plane, the bytes 0 and 255 also represent all codes below and above the plane's range.
constexpr uint32_t kCodesPerPlane = 254;

std::vector<ValueRange> ComputeComplement(const std::vector<ValueRange>& ranges, uint32_t num_codes) {
  std::vector<ValueRange> complement;
  uint64_t next = 0;
  for (const ValueRange& range : ranges) {
    if (range.first > next && next < num_codes) complement.push_back({static_cast<uint32_t>(next), range.first - 1});
    next = range.last + uint64_t{1};
  }
  if (next < num_codes) complement.push_back({static_cast<uint32_t>(next), num_codes - 1});
  return complement;
}

}  // namespace

// Converts ranges of codes to ranges of bytes, in ascending order of plane.
void TreeProgram::SplitRangesByPlane(const std::vector<ValueRange>& ranges, uint32_t num_codes,
                                     std::vector<ByteRange>* byte_ranges) {
  const auto get_base = [&](uint32_t code) {
    return num_codes <= 256 || code == 0 ? 0 : (code - 1) / kCodesPerPlane * kCodesPerPlane;
  };
  byte_ranges->clear();
  for (auto [first, last] : ranges) {
    if (first >= num_codes) break;
    const bool includes_last_code = last >= num_codes - 1;
    for (uint32_t base = get_base(first == 0 && !includes_last_code ? last : first);; base += kCodesPerPlane) {
      const bool is_last_plane = includes_last_code || base == get_base(last);
      byte_ranges->push_back({base, static_cast<uint8_t>(first == 0 ? 0 : first - base),
                              static_cast<uint8_t>(includes_last_code ? 255
                                                   : is_last_plane    ? last - base
                                                                      : kCodesPerPlane)});
      if (is_last_plane) break;
      first = base + kCodesPerPlane + 1;
    }
  }
}

void TreeProgram::AddInstructions(int column, const std::vector<ByteRange>& byte_ranges, uint8_t source_slot,
                                  uint8_t target_slot) {
  for (auto first = byte_ranges.begin(), end = first; first != byte_ranges.end(); first = end) {
    end = std::find_if(first, byte_ranges.end(),
                       [&](const ByteRange& byte_range) { return byte_range.base != first->base; });
    const auto [entry, is_new] =
        plane_index_by_key_.try_emplace(static_cast<uint64_t>(column) << 32 | first->base, planes_.size());
    if (is_new) planes_.push_back({column, first->base});
    const auto add_instruction = [&, plane = entry->second](uint8_t low, uint8_t high) {
      instructions_.push_back({plane, source_slot, target_slot, low, static_cast<uint8_t>(high - low)});
    };
    if (end - first == 2 && first->first == 0 && first[1].last == 255) {
      add_instruction(first[1].first, first->last);
    } else if (end - first <= 2) {
      std::for_each(first, end,
                    [&](const ByteRange& byte_range) { add_instruction(byte_range.first, byte_range.last); });
    } else {
      add_instruction(0, kSetSpan);
      ByteSet& set = sets_.emplace_back();
      std::for_each(first, end, [&](const ByteRange& byte_range) {
        for (int byte = byte_range.first; byte <= byte_range.last; ++byte) set.bits[byte / 8] |= 1 << byte % 8;
      });
    }
  }
}

// The rows of one child keep the parent's slot. Those of the child that needs fewer instructions move to a new slot.
void TreeProgram::AddTree(const Tree& tree,
                          const std::function<void(int node, SplitCondition* condition)>& get_condition) {
  const size_t first_slot = leaves_.size();
  leaves_.resize(first_slot + tree.num_leaves());
  outputs_.resize(leaves_.size());
  SplitCondition condition;
  std::vector<ByteRange> left, right;
  std::vector<std::pair<int, uint8_t>> stack = {{tree.num_leaves() > 1 ? 0 : ~0, 0}};
  for (uint8_t last_slot = 0; !stack.empty();) {
    const auto [node, slot] = stack.back();
    stack.pop_back();
    if (node < 0) {
      leaves_[first_slot + slot] = static_cast<uint8_t>(~node);
      outputs_[first_slot + slot] = tree.LeafOutput(~node);
      continue;
    }
    get_condition(node, &condition);
    SplitRangesByPlane(condition.left, condition.num_codes, &left);
    bool moves_left = left.size() == 1 && left[0].last - left[0].first < 255;
    if (!moves_left) {
      SplitRangesByPlane(ComputeComplement(condition.left, condition.num_codes), condition.num_codes, &right);
      moves_left = left.size() < right.size();
    }
    AddInstructions(condition.column, moves_left ? left : right, slot, ++last_slot);
    stack.emplace_back(tree.left_child(node), moves_left ? last_slot : slot);
    stack.emplace_back(tree.right_child(node), moves_left ? slot : last_slot);
  }
  tree_offsets_.push_back({instructions_.size(), sets_.size(), leaves_.size()});
}

void TreeProgram::EvaluateTree(const Kernels& kernels, int tree, const uint8_t* const* planes, int num_rows,
                               uint8_t* slots) const {
  const TreeOffsets& offsets = tree_offsets_[tree];
  kernels.execute_splits(instructions_.data() + offsets.instruction,
                         static_cast<int>(tree_offsets_[tree + 1].instruction - offsets.instruction),
                         sets_.data() + offsets.set, planes, num_rows, slots);
}

}  // namespace LightGBM::ema_fs
