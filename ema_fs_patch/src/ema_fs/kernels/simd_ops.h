// SIMD types of the width that is being compiled, and the operations that the compiler's vector extensions lack.
#ifndef EMA_FS_KERNELS_SIMD_OPS_H_
#define EMA_FS_KERNELS_SIMD_OPS_H_

#include <ema_fs/common/simd_vector.h>

#include <cstdint>

#if EMA_FS_VECTOR_BITS > 128
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace LightGBM::ema_fs {
namespace {

constexpr int kVectorBytes = EMA_FS_VECTOR_BITS / 8;
constexpr int kDoubleLanes = kVectorBytes / 8;
constexpr double kInfinity = __builtin_inf();

template <typename T>
using Lanes = Vector<T, kVectorBytes / sizeof(T)>;
using Doubles = Lanes<double>;
using NarrowFloats = Vector<float, kDoubleLanes>;  // as many lanes as Doubles
using Bytes = Lanes<uint8_t>;

template <typename Mask>
inline bool IsAnyLaneSet(Mask mask) {
  if constexpr (sizeof(Mask) == 8) {
    return Load<uint64_t>(&mask) != 0;
  } else {
    Vector<uint32_t, sizeof(Mask) / 8> halves[2];
    Store(mask, halves);
    return IsAnyLaneSet(halves[0] | halves[1]);
  }
}

// GCC widens a vector in two halves, which takes four instructions instead of one.
template <typename V>
inline Doubles ToDoubles(V narrow) {
  return __builtin_convertvector(narrow, Doubles);
}
#if EMA_FS_VECTOR_BITS == 256
inline Doubles ToDoubles(NarrowFloats narrow) { return _mm256_cvtps_pd(narrow); }
inline Doubles ToDoubles(Vector<int32_t, 4> narrow) { return _mm256_cvtepi32_pd(reinterpret_cast<__m128i>(narrow)); }
#endif

// Returns `mask ? a : b` for a mask that combines several comparisons. With SSE2 only, GCC would scalarize that.
inline Doubles SelectLanes(Lanes<int64_t> mask, Doubles a, Doubles b) {
#if EMA_FS_VECTOR_BITS == 128
  using Bits = Lanes<int64_t>;
  return reinterpret_cast<Doubles>((mask & reinterpret_cast<Bits>(a)) | (~mask & reinterpret_cast<Bits>(b)));
#else
  return mask ? a : b;
#endif
}

// Returns a bit mask of the lanes where values <= bound.
inline unsigned CompareLessEqual(Doubles values, Doubles bound) {
#if EMA_FS_VECTOR_BITS == 512
  return _mm512_cmp_pd_mask(values, bound, _CMP_LE_OQ);
#elif EMA_FS_VECTOR_BITS == 256
  return _mm256_movemask_pd(reinterpret_cast<__m256d>(values <= bound));
#else
  return (values[0] <= bound[0]) | (values[1] <= bound[1]) << 1;
#endif
}

// A table of 16 bytes that all lanes index in parallel.
class ByteLookupTable {
 public:
  explicit ByteLookupTable(const uint8_t* bytes) {
#if EMA_FS_VECTOR_BITS == 512
    table_ = reinterpret_cast<Bytes>(_mm512_maskz_broadcast_i32x4(0xffff, Load<__m128i>(bytes)));
#elif EMA_FS_VECTOR_BITS == 256
    table_ = reinterpret_cast<Bytes>(_mm256_broadcastsi128_si256(Load<__m128i>(bytes)));
#else
    table_ = Load<Bytes>(bytes);
#endif
  }

  // All `indices` must be below 16.
  Bytes operator[](Bytes indices) const {
#if EMA_FS_VECTOR_BITS == 512
    return reinterpret_cast<Bytes>(
        _mm512_shuffle_epi8(reinterpret_cast<__m512i>(table_), reinterpret_cast<__m512i>(indices)));
#elif EMA_FS_VECTOR_BITS == 256
    return reinterpret_cast<Bytes>(
        _mm256_shuffle_epi8(reinterpret_cast<__m256i>(table_), reinterpret_cast<__m256i>(indices)));
#elif defined(__aarch64__)
    return reinterpret_cast<Bytes>(
        vqtbl1q_u8(reinterpret_cast<uint8x16_t>(table_), reinterpret_cast<uint8x16_t>(indices)));
#else
    for (int lane = 0; lane < kVectorBytes; ++lane) indices[lane] = table_[indices[lane]];
    return indices;
#endif
  }

 private:
  Bytes table_;
};

template <int kBlockSize, int kHalf, int kLanes>
struct SwapBlocks {
  static constexpr int GetSourceLane(int lane) {
    return (lane & ~kBlockSize) + kHalf * kBlockSize + (lane & kBlockSize ? kLanes : 0);
  }
};

// Transposes a square matrix, whose number of `rows` equals the number of lanes.
template <int kBlockSize = 1, typename V>
inline void TransposeSquare(V* rows) {
  constexpr int kLanes = sizeof(V) / sizeof(rows[0][0]);
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) {
    if (i & kBlockSize) continue;
    const V a = rows[i], b = rows[i + kBlockSize];
    rows[i] = Shuffle<SwapBlocks<kBlockSize, 0, kLanes>>(a, b);
    rows[i + kBlockSize] = Shuffle<SwapBlocks<kBlockSize, 1, kLanes>>(a, b);
  }
  if constexpr (2 * kBlockSize < kLanes) TransposeSquare<2 * kBlockSize>(rows);
}

}  // namespace
}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_KERNELS_SIMD_OPS_H_
