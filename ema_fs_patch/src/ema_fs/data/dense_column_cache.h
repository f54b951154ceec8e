#ifndef EMA_FS_DATA_DENSE_COLUMN_CACHE_H_
#define EMA_FS_DATA_DENSE_COLUMN_CACHE_H_

#include <ema_fs/common/buffer.h>
#include <ema_fs/common/execution_context.h>
#include <ema_fs/data/binned_data.h>

#include <list>
#include <memory>

namespace LightGBM::ema_fs {

// A bin column with random access by row. It stays valid while this object exists.
struct DenseColumn {
  BinColumn view;
  std::shared_ptr<Buffer<uint8_t>> storage;  // null if the Dataset stores the column densely
};

// Decodes sparse columns, and caches the most recently used. Not thread-safe.
class DenseColumnCache {
 public:
  DenseColumnCache(const BinnedData& data, const ExecutionContext& execution) : data_(data), execution_(execution) {}

  DenseColumn GetDenseColumn(InnerFeatureIndex feature);

 private:
  struct Entry {
    int column_index;
    DenseColumn column;
  };

  const BinnedData& data_;
  const ExecutionContext& execution_;
  std::list<Entry> entries_;  // most recently used first
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_DATA_DENSE_COLUMN_CACHE_H_
