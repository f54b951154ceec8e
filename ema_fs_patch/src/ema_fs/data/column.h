// A uniform view of the bin storage formats of a Dataset.
#ifndef EMA_FS_DATA_COLUMN_H_
#define EMA_FS_DATA_COLUMN_H_

#include <LightGBM/bin.h>

#include <algorithm>
#include <cstdint>

namespace LightGBM::ema_fs {

// The stored values of a feature, or of a bundle of features. A row stores 0 if every feature is in its most frequent
// bin.
struct BinColumn {
  const void* values;  // one per row, or one per entry of `sparse`
  int bits;            // per value: 4, 8, 16 or 32
  uint32_t num_values;
  Bin::SparseView sparse;

  bool is_dense() const { return sparse.fast_index == nullptr; }
};

BinColumn GetColumnView(Bin* storage, uint32_t num_values);

template <int kBits>
struct ValueReader {
  const void* values;

  uint32_t operator()(size_t index) const {
    if constexpr (kBits == 4) return static_cast<const uint8_t*>(values)[index >> 1] >> ((index & 1) << 2) & 15;
    if constexpr (kBits == 8) return static_cast<const uint8_t*>(values)[index];
    if constexpr (kBits == 16) return static_cast<const uint16_t*>(values)[index];
    return static_cast<const uint32_t*>(values)[index];
  }
};

// Calls body(read_value), where read_value(i) returns the column's stored value at index i.
template <typename Body>
auto DispatchValueReader(const BinColumn& column, Body body) {
  if (column.bits == 8) return body(ValueReader<8>{column.values});
  if (column.bits == 4) return body(ValueReader<4>{column.values});
  if (column.bits == 16) return body(ValueReader<16>{column.values});
  return body(ValueReader<32>{column.values});
}

// Reads a dense or sparse column sequentially, starting at `row`.
class ColumnCursor {
 public:
  ColumnCursor(const BinColumn& column, data_size_t row);

  // Advances by `count` rows, and calls visit(offset, value) for those with a nonzero value.
  template <typename Visitor>
  void ForEachNonZero(data_size_t count, Visitor visit) {
    const data_size_t begin = row_, end = row_ += count;
    DispatchValueReader(*column_, [&](auto read_value) {
      if (column_->is_dense()) {
        for (data_size_t row = begin; row < end; ++row) {
          if (const uint32_t value = read_value(row)) visit(row - begin, value);
        }
        return;
      }
      const uint8_t* deltas = column_->sparse.deltas;
      const data_size_t num_entries = column_->sparse.count;
      data_size_t entry = entry_, row = entry_row_;
      for (; entry < num_entries && row < end; row += deltas[++entry]) {
        if (const uint32_t value = read_value(entry)) visit(row - begin, value);
      }
      entry_ = entry;
      entry_row_ = row;
    });
  }

  // Advances by `count` rows, and writes convert(value) to `out` for each.
  template <typename Value, typename Function>
  void ConvertValues(data_size_t count, Value* __restrict out, Function convert) {
    if (!column_->is_dense()) {
      std::fill_n(out, count, convert(0));
      return ForEachNonZero(count, [&](data_size_t offset, uint32_t value) { out[offset] = convert(value); });
    }
    const data_size_t begin = (row_ += count) - count;
    DispatchValueReader(*column_, [=](auto read_value) {
      for (data_size_t i = 0; i < count; ++i) out[i] = convert(read_value(begin + i));
    });
  }

  // Advances by `count` rows and returns their values: zero-copy from the column's storage if possible, else in
  // `buffer`.
  template <typename Value>
  const Value* ReadValues(data_size_t count, Value* buffer) {
    if (column_->is_dense() && column_->bits == 8 * sizeof(Value)) {
      return static_cast<const Value*>(column_->values) + (row_ += count) - count;
    }
    ConvertValues(count, buffer, [](uint32_t value) { return static_cast<Value>(value); });
    return buffer;
  }

 private:
  const BinColumn* column_;
  data_size_t row_;
  data_size_t entry_ = 0, entry_row_ = 0;  // the first entry of a sparse column at or after row_, and its row
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_DATA_COLUMN_H_
