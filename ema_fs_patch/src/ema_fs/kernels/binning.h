// Kernels that convert feature values to bins.
#ifndef EMA_FS_KERNELS_BINNING_H_
#define EMA_FS_KERNELS_BINNING_H_

#include <ema_fs/kernels/kernels.h>
#include <ema_fs/kernels/simd_ops.h>

namespace LightGBM::ema_fs {
namespace {

int CompactNonzeroValues(const double* values, int count, double zero_threshold, bool drop_nan, double* __restrict out,
                         int32_t* positions) {
  constexpr int kBlockSize = 64;
  const auto get_keep_mask = [=](Doubles value) -> uint64_t {
    const Doubles magnitude = value < -value ? -value : value;
    return ~CompareLessEqual(magnitude, BroadcastScalar<Doubles>(zero_threshold)) &
           (drop_nan ? CompareLessEqual(value, value) : (1 << kDoubleLanes) - 1);
  };
  int num_copied = 0;
  for (int begin = 0; begin < count; begin += kBlockSize) {
    const int size = count - begin < kBlockSize ? count - begin : kBlockSize;
    uint64_t mask = 0;
    int offset = 0;
    if (size == kBlockSize) {
#pragma GCC unroll 32
      for (; offset < kBlockSize; offset += kDoubleLanes) {
        mask |= get_keep_mask(Load<Doubles>(values + begin + offset)) << offset;
      }
    }
    for (; offset < size; ++offset) {
      mask |= (get_keep_mask(BroadcastScalar<Doubles>(values[begin + offset])) & 1) << offset;
    }
    if (mask == ~uint64_t{0}) {
      for (int i = 0; i < kBlockSize; ++i) out[num_copied + i] = values[begin + i];
      for (int i = 0; i < kBlockSize; ++i) positions[num_copied + i] = begin + i;
      num_copied += kBlockSize;
      continue;
    }
    for (; mask != 0; mask &= mask - 1) {
      const int position = positions[num_copied] = begin + __builtin_ctzll(mask);
      out[num_copied++] = values[position];
    }
  }
  return num_copied;
}

// Interleaves several binary searches, because a single one would be bound by load latency.
template <int kNumSearches>
inline void SearchFloat64Edges(const EdgeTable& edges, const double* values, uint32_t* bins) {
  size_t low[kNumSearches] = {};
  for (size_t range_size = edges.count + 1; range_size > 1; range_size -= range_size / 2) {
    const size_t half = range_size / 2;
#pragma GCC unroll 8
    for (int i = 0; i < kNumSearches; ++i) low[i] += half & -size_t{values[i] > edges.sorted[low[i] + half - 1]};
  }
#pragma GCC unroll 8
  for (int i = 0; i < kNumSearches; ++i) {
    bins[i] = values[i] == values[i] ? static_cast<uint32_t>(low[i]) : edges.nan_bin;
  }
}

#if EMA_FS_VECTOR_BITS > 128
using Floats = Lanes<float>;
using Indices = Lanes<int32_t>;
constexpr int kFloatLanes = kVectorBytes / 4;

// Returns table[index % kSize] in each lane.
template <int kSize>
inline Floats LookUpLanes(const float* table, Indices index) {
#if EMA_FS_VECTOR_BITS == 512
  if constexpr (kSize <= 32)
    return _mm512_permutex2var_ps(Load<__m512>(table), reinterpret_cast<__m512i>(index), Load<__m512>(table + 16));
#else
  if constexpr (kSize <= 8) return _mm256_permutevar8x32_ps(Load<__m256>(table), reinterpret_cast<__m256i>(index));
#endif
  else
    return index << (32 - __builtin_ctz(kSize)) < 0 ? LookUpLanes<kSize / 2>(table + kSize / 2, index)
                                                    : LookUpLanes<kSize / 2>(table, index);
}

// Rounding to float32 is monotonic, so only a value that rounds to the upper edge of its bin is ambiguous and needs the
// float64 search. Returns the number of values processed.
template <int kDepth>
int SearchFloat32Edges(const EdgeTable& edges, const double* values, int count, uint32_t* bins) {
  if constexpr (kDepth > 1) {
    if (edges.count < 1 << (kDepth - 1)) return SearchFloat32Edges<kDepth - 1>(edges, values, count, bins);
  }
  constexpr int kNumVectors = kVectorBytes == 64 ? 4 : 2, kRowsPerBlock = kNumVectors * kFloatLanes;
  int num_processed = 0;
  for (; num_processed + kRowsPerBlock <= count; num_processed += kRowsPerBlock) {
    Floats value[kNumVectors], upper_edge[kNumVectors] = {};
    Indices node[kNumVectors];
    for (int i = 0; i < kNumVectors; ++i) {
      Vector<double, kFloatLanes> doubles;
      __builtin_memcpy(&doubles, values + num_processed + i * kFloatLanes, sizeof(doubles));
      value[i] = __builtin_convertvector(doubles, Floats);
      node[i] = BroadcastScalar<Indices>(1);
      upper_edge[i] = BroadcastScalar<Floats>(__builtin_nanf(""));
    }
    const auto descend_level = [&](auto load_edge) {
#pragma GCC unroll 4
      for (int i = 0; i < kNumVectors; ++i) {
        const Floats edge = load_edge(node[i]);
        upper_edge[i] = value[i] > edge ? upper_edge[i] : edge;
        node[i] += node[i];
        node[i] = value[i] > edge ? node[i] + 1 : node[i];
      }
    };
    const float* search_tree = edges.search_tree;
#pragma GCC unroll 8
    for (int level = 0; level < kDepth; ++level) {
      if (level < 3) descend_level([=](Indices index) { return LookUpLanes<8>(search_tree, index); });
      if (level == 3) {
        descend_level([=](Indices index) {
          return kVectorBytes == 64 ? LookUpLanes<32>(search_tree, index) : LookUpLanes<8>(search_tree + 8, index);
        });
      }
      if (level == 4) {
        descend_level([=](Indices index) {
          return kVectorBytes == 64 ? LookUpLanes<32>(search_tree, index) : LookUpLanes<16>(search_tree + 16, index);
        });
      }
      if (level == 5) descend_level([=](Indices index) { return LookUpLanes<32>(search_tree + 32, index); });
      if (level == 6) descend_level([=](Indices index) { return LookUpLanes<64>(search_tree + 64, index); });
      if (level == 7) descend_level([=](Indices index) { return LookUpLanes<128>(search_tree + 128, index); });
    }
    Indices ambiguous_mask = {};
    for (int i = 0; i < kNumVectors; ++i) {
      Store(value[i] == value[i] ? node[i] - (1 << kDepth)
                                 : BroadcastScalar<Indices>(static_cast<int32_t>(edges.nan_bin)),
            bins + num_processed + i * kFloatLanes);
      ambiguous_mask |= value[i] == upper_edge[i];
    }
    for (int i = num_processed; IsAnyLaneSet(ambiguous_mask) && i < num_processed + kRowsPerBlock; i += 8) {
      SearchFloat64Edges<8>(edges, values + i, bins + i);
    }
  }
  return num_processed;
}
#endif

void FindBins(const EdgeTable& input_edges, const double* values, int count, uint32_t* bins) {
  const EdgeTable edges = input_edges;
  int num_processed = 0;
#if EMA_FS_VECTOR_BITS > 128
  if (edges.search_tree) num_processed = SearchFloat32Edges<8>(edges, values, count, bins);
#endif
  for (; num_processed + 8 <= count; num_processed += 8) {
    SearchFloat64Edges<8>(edges, values + num_processed, bins + num_processed);
  }
  for (; num_processed < count; ++num_processed) {
    SearchFloat64Edges<1>(edges, values + num_processed, bins + num_processed);
  }
}

void NarrowCodes(const uint32_t* __restrict codes, int count, uint32_t base, uint8_t* __restrict out) {
  for (int i = 0; i < count; ++i) {
    const uint32_t difference = (codes[i] > base ? codes[i] : base) - base;
    out[i] = static_cast<uint8_t>(difference < 255 ? difference : 255);
  }
}

template <typename Value>
void TransposeTypedRows(const void* const* rows, int count, int num_columns, size_t pitch, double* out) {
  constexpr int kPrefetchDistance = 32;
  const auto get_row = [=](int i) { return static_cast<const Value*>(rows[i]); };
  int first_row = 0;
  for (; num_columns >= kDoubleLanes && first_row + kDoubleLanes <= count; first_row += kDoubleLanes) {
    for (int i = first_row + kPrefetchDistance; i < first_row + kPrefetchDistance + kDoubleLanes && i < count; ++i) {
      for (int column = 0; column < num_columns; column += 64 / sizeof(Value)) __builtin_prefetch(get_row(i) + column);
      __builtin_prefetch(get_row(i) + num_columns - 1);
    }
    for (int column = 0; column < num_columns; column += kDoubleLanes) {
      // The last block overlaps the previous one.
      const int first_column = column + kDoubleLanes <= num_columns ? column : num_columns - kDoubleLanes;
      Doubles block[kDoubleLanes];
#pragma GCC unroll 8
      for (int i = 0; i < kDoubleLanes; ++i) {
        block[i] = ToDoubles(Load<Vector<Value, kDoubleLanes>>(get_row(first_row + i) + first_column));
      }
      TransposeSquare(block);
#pragma GCC unroll 8
      for (int i = 0; i < kDoubleLanes; ++i) Store(block[i], out + (first_column + i) * pitch + first_row);
    }
  }
  for (; first_row < count; ++first_row) {
    for (int column = 0; column < num_columns; ++column) out[column * pitch + first_row] = get_row(first_row)[column];
  }
}

void TransposeRows(const void* const* rows, bool is_float32, int count, int num_columns, size_t pitch, double* out) {
  (is_float32 ? TransposeTypedRows<float> : TransposeTypedRows<double>)(rows, count, num_columns, pitch, out);
}

}  // namespace
}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_KERNELS_BINNING_H_
