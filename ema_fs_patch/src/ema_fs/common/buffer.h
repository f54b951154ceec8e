#ifndef EMA_FS_COMMON_BUFFER_H_
#define EMA_FS_COMMON_BUFFER_H_

#include <cstdint>
#include <new>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace LightGBM::ema_fs {

// Aligns to a cache line and leaves new elements uninitialized, so that the thread that fills a page touches it first.
// Large blocks request huge pages: 4 kB page faults cost about as much as filling the pages.
template <typename T>
struct BufferAllocator {
  using value_type = T;
  static constexpr size_t kHugePageBytes = size_t{1} << 21;

  BufferAllocator() = default;
  template <typename U>
  BufferAllocator(const BufferAllocator<U>&) {}

  static std::align_val_t GetAlignment(size_t count) {
    return std::align_val_t{count * sizeof(T) >= kHugePageBytes ? kHugePageBytes : 64};
  }

  T* allocate(size_t count) {
    void* block = ::operator new(count * sizeof(T), GetAlignment(count));
#ifdef MADV_HUGEPAGE
    if (const size_t num_pages = count * sizeof(T) / kHugePageBytes)
      madvise(block, num_pages * kHugePageBytes, MADV_HUGEPAGE);
#endif
    return static_cast<T*>(block);
  }

  void deallocate(T* block, size_t count) { ::operator delete(block, GetAlignment(count)); }

  template <typename U>
  void construct(U* element) {
    ::new (static_cast<void*>(element)) U;
  }

  bool operator==(const BufferAllocator&) const { return true; }
  bool operator!=(const BufferAllocator&) const { return false; }
};

template <typename T>
using Buffer = std::vector<T, BufferAllocator<T>>;

// Grows `buffer` to at least `count` elements and returns its data. Growing discards the contents.
template <typename T>
T* EnsureSize(Buffer<T>* buffer, size_t count) {
  if (buffer->size() < count) {
    Buffer<T>().swap(*buffer);
    buffer->resize(count);
  }
  return buffer->data();
}

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_COMMON_BUFFER_H_
