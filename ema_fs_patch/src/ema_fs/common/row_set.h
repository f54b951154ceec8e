#ifndef EMA_FS_COMMON_ROW_SET_H_
#define EMA_FS_COMMON_ROW_SET_H_

#include <LightGBM/meta.h>

namespace LightGBM::ema_fs {

// Ascending row indices: list[0..count), or [begin, begin + count) if `list` is null.
struct RowSet {
  const data_size_t* list;
  data_size_t begin;
  data_size_t count;

  data_size_t operator[](data_size_t i) const { return list ? list[i] : begin + i; }
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_COMMON_ROW_SET_H_
