#include <ema_fs/data/dense_column_cache.h>

#include <algorithm>

namespace LightGBM::ema_fs {
namespace {

// The cache may use this fraction of the Dataset's size, or kMemoryAllowanceBytes if that is more.
constexpr double kMaxMemoryFraction = 0.05;
constexpr double kMemoryAllowanceBytes = 1 << 20;
// The minimum covers the features that one split refines and partitions by.
constexpr double kMinEntries = 6, kMaxEntries = 128;

template <typename Value>
void DecodeColumn(const ExecutionContext& execution, const BinColumn& column, data_size_t num_rows,
                  Buffer<uint8_t>* bytes) {
  auto* values = reinterpret_cast<Value*>(EnsureSize(bytes, sizeof(Value) * num_rows));
  const double nanoseconds_per_row = 0.02 + 1.0 * column.sparse.count / num_rows;
  execution.ParallelForRanges(num_rows, nanoseconds_per_row, [&](data_size_t begin, data_size_t end) {
    ColumnCursor(column, begin).ReadValues(end - begin, values + begin);
  });
}

}  // namespace

DenseColumn DenseColumnCache::GetDenseColumn(InnerFeatureIndex feature) {
  const int column_index = data_.column_index(feature);
  const BinColumn& stored_column = data_.column(column_index);
  if (stored_column.is_dense()) return {stored_column, nullptr};
  auto entry = std::find_if(entries_.begin(), entries_.end(),
                            [&](const Entry& cached) { return cached.column_index == column_index; });
  if (entry == entries_.end()) {
    const double max_bytes = std::max(kMaxMemoryFraction * data_.num_stored_bytes(), kMemoryAllowanceBytes);
    if (entries_.size() < std::clamp(max_bytes / data_.num_rows(), kMinEntries, kMaxEntries)) entries_.emplace_back();
    entry = std::prev(entries_.end());
    // The evicted entry's buffer is reused unless a caller still reads it.
    auto& storage = entry->column.storage;
    if (storage.use_count() != 1) storage = std::make_shared<Buffer<uint8_t>>();
    const auto decode_column = stored_column.bits == 8    ? DecodeColumn<uint8_t>
                               : stored_column.bits == 16 ? DecodeColumn<uint16_t>
                                                          : DecodeColumn<uint32_t>;
    entry->column_index = -1;  // until decoding has succeeded
    decode_column(execution_, stored_column, data_.num_rows(), storage.get());
    entry->column_index = column_index;
    entry->column.view = {storage->data(), stored_column.bits, stored_column.num_values, {}};
  }
  entries_.splice(entries_.begin(), entries_, entry);
  return entry->column;
}

}  // namespace LightGBM::ema_fs
