#ifndef EMA_FS_COMMON_RADIX_SORT_H_
#define EMA_FS_COMMON_RADIX_SORT_H_

#include <ema_fs/common/pipelined_loop.h>

#include <cstdint>
#include <cstring>
#include <utility>

namespace LightGBM::ema_fs {

// Returns an unsigned key whose order is that of the floating-point values.
template <typename Key, typename Float>
Key ToSortKey(Float value) {
  constexpr int kSignBit = 8 * sizeof(Key) - 1;
  Key bits;
  std::memcpy(&bits, &value, sizeof(bits));
  return bits ^ (-(bits >> kSignBit) | Key{1} << kSignBit);
}

template <typename Float, typename Key>
Float FromSortKey(Key key) {
  constexpr int kSignBit = 8 * sizeof(Key) - 1;
  key ^= ((key >> kSignBit) - 1) | Key{1} << kSignBit;
  Float value;
  std::memcpy(&value, &key, sizeof(value));
  return value;
}

// Stable LSD radix sort of `count` >= 1 keys by their top 32 bits. Returns `keys` or `scratch`, whichever contains the
// result.
template <typename Key, int kDigitBits = 11>
Key* RadixSort(Key* keys, Key* scratch, size_t count) {
  if (kDigitBits > 8 && count < 4096) return RadixSort<Key, 8>(keys, scratch, count);
  constexpr int kNumPasses = (32 + kDigitBits - 1) / kDigitBits;
  const auto get_digit = [](Key key, int pass) {
    return (key >> (8 * sizeof(Key) - 32 + pass * kDigitBits)) % (1 << kDigitBits);
  };
  uint32_t bucket_offsets[kNumPasses][1 << kDigitBits] = {};
  RunPipelinedLoop(
      count, [=](size_t i) { return keys[i]; },
      [&](size_t, Key key) {
#pragma GCC unroll 4
        for (int pass = 0; pass < kNumPasses; ++pass) ++bucket_offsets[pass][get_digit(key, pass)];
      });
#pragma GCC unroll 4
  for (int pass = 0; pass < kNumPasses; ++pass) {
    if (bucket_offsets[pass][get_digit(keys[0], pass)] == count) continue;
    uint32_t start = 0;
    for (uint32_t& bucket_offset : bucket_offsets[pass]) start += std::exchange(bucket_offset, start);
    RunPipelinedLoop(
        count, [=](size_t i) { return get_digit(keys[i], pass); },
        [&](size_t, uint64_t& destination) { destination = bucket_offsets[pass][destination]++; },
        [=](size_t i, uint64_t destination) { scratch[destination] = keys[i]; });
    std::swap(keys, scratch);
  }
  return keys;
}

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_COMMON_RADIX_SORT_H_
