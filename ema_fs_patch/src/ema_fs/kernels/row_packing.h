// Kernels that build the row-major copies from which histograms are accumulated.
#ifndef EMA_FS_KERNELS_ROW_PACKING_H_
#define EMA_FS_KERNELS_ROW_PACKING_H_

#include <ema_fs/kernels/kernels.h>
#include <ema_fs/kernels/simd_ops.h>

namespace LightGBM::ema_fs {
namespace {

void CoarsenBins(const ByteCoarseBinMapper& input_mapper, const uint8_t* values, int count, uint8_t* out) {
  const ByteCoarseBinMapper mapper = input_mapper;
  // Only signed bytes can be compared in one instruction.
  const auto to_signed = [](Bytes bytes) { return reinterpret_cast<Lanes<int8_t>>(bytes ^ 0x80); };
  constexpr int kEytzingerOrder[kCoarseBins] = {0, 8, 4, 12, 2, 6, 10, 14, 1, 3, 5, 7, 9, 11, 13, 15};
  uint8_t search_tree[kCoarseBins];
  for (int i = 0; i < kCoarseBins; ++i) search_tree[i] = mapper.thresholds[kEytzingerOrder[i]] ^ 0x80;
  const ByteLookupTable edges(search_tree);
  const auto find_coarse_bins = [&](Bytes value) {
    Bytes bin = BroadcastScalar<Bytes>(uint8_t{1});
#pragma GCC unroll 4
    for (int level = 1; level < kCoarseBins; level *= 2) {
      bin += bin - reinterpret_cast<Bytes>(to_signed(value) > reinterpret_cast<Lanes<int8_t>>(edges[bin]));
    }
    bin -= kCoarseBins;
    bin = value == 0 ? BroadcastScalar<Bytes>(mapper.zero_bin) : bin;
    return value == mapper.missing_value ? BroadcastScalar<Bytes>(mapper.missing_bin) : bin;
  };
  int i = 0;
  for (; i + kVectorBytes <= count; i += kVectorBytes) {
    // The next call for this column reads the following rows, but only after more columns than the hardware prefetcher
    // tracks.
    __builtin_prefetch(values + count + i, 0, 2);
    Store(find_coarse_bins(Load<Bytes>(values + i)), out + i);
  }
  if (i == count) return;
  Bytes tail = {};
  __builtin_memcpy(&tail, values + i, count - i);
  tail = find_coarse_bins(tail);
  __builtin_memcpy(out + i, &tail, count - i);
}

// Interleaves the lanes of the lower (kHalf = 0) or upper halves of two vectors.
template <int kHalf, int kLanes>
struct ZipLanes {
  static constexpr int GetSourceLane(int lane) { return lane / 2 + kHalf * kLanes / 2 + lane % 2 * kLanes; }
};

// Transposes square blocks with rows of 16 bytes. Each store writes 16 bytes, and the next row overwrites the excess.
template <typename Value>
void InterleaveTypedColumns(const void* const* columns, int words_per_row, int count, uint32_t* out) {
  constexpr int kBlockSize = 4 * kMaxWordsPerRow / sizeof(Value);
  using BlockRow = Vector<Value, kBlockSize>;
  const auto get_column = [=](int i) { return static_cast<const Value*>(columns[i]); };
  const int vectorized_end = words_per_row == kMaxWordsPerRow ? count : count - kMaxWordsPerRow;
  int row = 0;
  for (; row + kBlockSize <= vectorized_end; row += kBlockSize) {
    BlockRow block[kBlockSize], zipped[kBlockSize];
#pragma GCC unroll 16
    for (int i = 0; i < kBlockSize; ++i) block[i] = Load<BlockRow>(get_column(i) + row);
#pragma GCC unroll 4
    for (int stage = 1; stage < kBlockSize; stage *= 2) {
#pragma GCC unroll 8
      for (int i = 0; i < kBlockSize / 2; ++i) {
        zipped[2 * i] = Shuffle<ZipLanes<0, kBlockSize>>(block[i], block[i + kBlockSize / 2]);
        zipped[2 * i + 1] = Shuffle<ZipLanes<1, kBlockSize>>(block[i], block[i + kBlockSize / 2]);
      }
#pragma GCC unroll 16
      for (int i = 0; i < kBlockSize; ++i) block[i] = zipped[i];
    }
#pragma GCC unroll 16
    for (int i = 0; i < kBlockSize; ++i) Store(block[i], out + (row + i) * words_per_row);
  }
  for (; row < count; ++row) {
    char* destination = reinterpret_cast<char*>(out + row * words_per_row);
    for (size_t i = 0; i < 4 * words_per_row / sizeof(Value); ++i) {
      Store(get_column(i)[row], destination + i * sizeof(Value));
    }
  }
}

void InterleaveColumns(const void* const* columns, int value_bits, int words_per_row, int count, uint32_t* out) {
  (value_bits == 8 ? InterleaveTypedColumns<uint8_t> : InterleaveTypedColumns<uint16_t>)(columns, words_per_row, count,
                                                                                         out);
}

}  // namespace
}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_KERNELS_ROW_PACKING_H_
