#ifndef EMA_FS_COMMON_SPAN_H_
#define EMA_FS_COMMON_SPAN_H_

#include <cstddef>
#include <vector>

namespace LightGBM::ema_fs {

// A read-only view of consecutive elements, like C++20's std::span<const T>. As a parameter it also accepts a single
// element, so that a list of one needs no allocation.
template <typename T>
class Span {
 public:
  Span(const T* data, size_t size) : data_(data), size_(size) {}
  Span(const std::vector<T>& elements) : Span(elements.data(), elements.size()) {}
  Span(const T& element) : Span(&element, 1) {}

  size_t size() const { return size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  const T& operator[](size_t index) const { return data_[index]; }

 private:
  const T* data_;
  size_t size_;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_COMMON_SPAN_H_
