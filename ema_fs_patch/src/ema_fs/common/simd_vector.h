#ifndef EMA_FS_COMMON_SIMD_VECTOR_H_
#define EMA_FS_COMMON_SIMD_VECTOR_H_

#include <cstddef>
#include <cstring>
#include <utility>

// GCC and Clang vector extensions, for any CPU. Everything here has internal linkage, because translation units built
// for different instruction sets include it, and the linker must not merge their definitions.
namespace LightGBM::ema_fs {
namespace {

template <typename T, int kLanes>
struct VectorTraits {
  typedef T type __attribute__((vector_size(sizeof(T) * kLanes)));
};
template <typename T, int kLanes>
using Vector = typename VectorTraits<T, kLanes>::type;

template <typename V>
inline V Load(const void* source) {
  V value;
  std::memcpy(&value, source, sizeof(V));
  return value;
}

template <typename V>
inline void Store(const V& value, void* destination) {
  std::memcpy(destination, &value, sizeof(V));
}

// Returns `value` in every lane. V may also be a scalar type.
template <typename V, typename T>
inline V BroadcastScalar(T value) {
  return value - V{};
}

// Lane i of the result is lane Permutation::GetSourceLane(i) of the concatenation of `a` and `b`.
template <typename Permutation, typename V, size_t... kLane>
inline V Shuffle(V a, V b, std::index_sequence<kLane...>) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, Permutation::GetSourceLane(kLane)...);
#else
  return __builtin_shuffle(a, b, decltype(a < b){Permutation::GetSourceLane(kLane)...});
#endif
}

template <typename Permutation, typename V>
inline V Shuffle(V a, V b) {
  return Shuffle<Permutation>(a, b, std::make_index_sequence<sizeof(V) / sizeof(a[0])>());
}

}  // namespace
}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_COMMON_SIMD_VECTOR_H_
