// Computes the leaf indices of many rows at once. The indices stay in SIMD registers while the splits of a tree are
// executed in order.
#ifndef EMA_FS_KERNELS_TREE_PROGRAM_H_
#define EMA_FS_KERNELS_TREE_PROGRAM_H_

#include <ema_fs/kernels/kernels.h>
#include <ema_fs/kernels/simd_ops.h>

namespace LightGBM::ema_fs {
namespace {

template <int kNumVectors>
void ExecuteSplitsOnBlock(const SplitInstruction* instructions, int num_instructions, const ByteSet* byte_sets,
                          const uint8_t* const* planes, int row, uint8_t* out) {
  using SignedBytes = Lanes<int8_t>;
  constexpr uint8_t kBitMasks[16] = {1, 2, 4, 8, 16, 32, 64, 128};
  Bytes leaf_indices[kNumVectors] = {};
  for (const SplitInstruction* instruction = instructions; instruction != instructions + num_instructions;
       ++instruction) {
    const uint8_t* plane = planes[instruction->plane] + row;
    const Bytes source_leaf = BroadcastScalar<Bytes>(instruction->source_leaf),
                target_leaf = BroadcastScalar<Bytes>(instruction->target_leaf);
    // `matches` returns true in the lanes whose byte satisfies the instruction's condition.
    const auto apply_split = [&](auto matches) {
#pragma GCC unroll 8
      for (int i = 0; i < kNumVectors; ++i) {
        leaf_indices[i] = (matches(Load<Bytes>(plane + i * kVectorBytes)) & (leaf_indices[i] == source_leaf))
                              ? target_leaf
                              : leaf_indices[i];
      }
    };
    if (__builtin_expect(instruction->span != kSetSpan, true)) {
      // The shift maps the instruction's byte range to the top of the signed range.
      const Bytes shift =
          BroadcastScalar<Bytes>(static_cast<uint8_t>(127 - instruction->first_byte - instruction->span));
      const SignedBytes threshold = BroadcastScalar<SignedBytes>(static_cast<int8_t>(126 - instruction->span));
      apply_split([&](Bytes bytes) { return reinterpret_cast<SignedBytes>(bytes + shift) > threshold; });
    } else {
      const ByteLookupTable low_half(byte_sets->bits), high_half(byte_sets->bits + 16), bit_masks(kBitMasks);
      ++byte_sets;
      apply_split([&](Bytes bytes) {
        const Bytes index = reinterpret_cast<Bytes>(reinterpret_cast<Lanes<uint16_t>>(bytes) >> 3) & 15;
        return ((reinterpret_cast<SignedBytes>(bytes) < 0 ? high_half[index] : low_half[index]) &
                bit_masks[bytes & 7]) != 0;
      });
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < kNumVectors; ++i) Store(leaf_indices[i], out + row + i * kVectorBytes);
}

void ExecuteSplits(const SplitInstruction* instructions, int num_instructions, const ByteSet* byte_sets,
                   const uint8_t* const* planes, int count, uint8_t* leaf_indices) {
  int row = 0;
  for (; count - row > 7 * kVectorBytes; row += 8 * kVectorBytes) {
    ExecuteSplitsOnBlock<8>(instructions, num_instructions, byte_sets, planes, row, leaf_indices);
  }
  for (; count - row > 3 * kVectorBytes; row += 4 * kVectorBytes) {
    ExecuteSplitsOnBlock<4>(instructions, num_instructions, byte_sets, planes, row, leaf_indices);
  }
  for (; row < count; row += kVectorBytes) {
    ExecuteSplitsOnBlock<1>(instructions, num_instructions, byte_sets, planes, row, leaf_indices);
  }
}

}  // namespace
}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_KERNELS_TREE_PROGRAM_H_
