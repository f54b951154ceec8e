#include <ema_fs/data/binning/column_table.h>

#include <ema_fs/common/buffer.h>
#include <ema_fs/common/simd_vector.h>
#include <ema_fs/data/binning/dense_table.h>
#include <ema_fs/data/binning/types.h>

#include <algorithm>
#include <cmath>
#include <type_traits>

namespace LightGBM::ema_fs {
namespace {

// An IEEE 754 half-precision number.
struct Float16 {
  uint16_t bits;

  explicit operator double() const {
    // No step has a subnormal operand, which a thread with denormals-are-zero set would read as 0.
    const uint64_t magnitude = bits & 0x7fff, rebiased = (magnitude << 42) + (uint64_t{1023 - 15} << 52);
    const double finite = magnitude < 0x400 ? static_cast<int>(magnitude) * 0x1p-24 : Load<double>(&rebiased);
    const double value = magnitude < 0x7c00 ? finite : magnitude == 0x7c00 ? INFINITY : NAN;
    return bits >> 15 ? -value : value;
  }
};

// NumPy treats any nonzero byte as true.
struct NumpyBool {
  uint8_t byte;

  explicit operator double() const { return byte != 0; }
};

template <typename Value>
void ReadTypedColumn(const StridedColumn& column, RowSet rows, double* __restrict out) {
  const auto copy_values = [&](auto get_offset) {
    const auto* bytes = reinterpret_cast<const char*>(column.address);
    if constexpr (std::is_integral_v<Value>) {
      if (const auto* category_lookup = reinterpret_cast<const double*>(column.category_lookup_address)) {
        for (int64_t i = 0; i < rows.count; ++i) out[i] = category_lookup[Load<Value>(bytes + get_offset(i))];
        return;
      }
    }
    for (int64_t i = 0; i < rows.count; ++i) out[i] = static_cast<double>(Load<Value>(bytes + get_offset(i)));
  };
  const int64_t stride = column.stride;
  if (rows.list) return copy_values([&](int64_t i) { return rows.list[i] * stride; });
  if (stride == sizeof(Value)) return copy_values([&](int64_t i) { return (rows.begin + i) * int64_t{sizeof(Value)}; });
  copy_values([&](int64_t i) { return (rows.begin + i) * stride; });
}

auto GetColumnReader(int64_t type) {
  switch (type) {
    case MakeTypeCode('f', 8):
      return ReadTypedColumn<double>;
    case MakeTypeCode('f', 4):
      return ReadTypedColumn<float>;
    case MakeTypeCode('f', 2):
      return ReadTypedColumn<Float16>;
    case MakeTypeCode('i', 1):
      return ReadTypedColumn<int8_t>;
    case MakeTypeCode('i', 2):
      return ReadTypedColumn<int16_t>;
    case MakeTypeCode('i', 4):
      return ReadTypedColumn<int32_t>;
    case MakeTypeCode('i', 8):
      return ReadTypedColumn<int64_t>;
    case MakeTypeCode('u', 1):
      return ReadTypedColumn<uint8_t>;
    case MakeTypeCode('u', 2):
      return ReadTypedColumn<uint16_t>;
    case MakeTypeCode('u', 4):
      return ReadTypedColumn<uint32_t>;
    case MakeTypeCode('u', 8):
      return ReadTypedColumn<uint64_t>;
    case MakeTypeCode('b', 1):
      return ReadTypedColumn<NumpyBool>;
  }
  throw std::invalid_argument("A column should contain booleans, integers or floats of at most 64 bits");
}

class StridedTable : public Table {
 public:
  StridedTable(const StridedColumn* columns, data_size_t row_count, int column_count)
      : Table(row_count, column_count), columns_(columns) {}

  std::unique_ptr<RowBatch> SelectRows(RowSet rows, const ExecutionContext&) const override {
    return MakeRowBatch([this, rows](int begin, int end, const ColumnVisitor& visit) {
      Buffer<double> values(rows.count);
      for (int column = begin; column < end; ++column) {
        ReadColumn(columns_[column], rows, values.data());
        visit(column, {values.data(), nullptr, rows.count});
      }
    });
  }

  // If columns are interleaved, a batch must be small enough that its rows are still cached for the next column.
  data_size_t num_rows_per_batch() const override {
    return num_columns > 0 && std::abs(columns_->stride) > 8 ? 512 : 8192;
  }

 private:
  const StridedColumn* columns_;
};

bool IsRowMajorMatrix(const StridedColumn* columns, int column_count) {
  const int64_t item_size = columns->type % 16;
  return (columns->type == MakeTypeCode('f', 4) || columns->type == MakeTypeCode('f', 8)) &&
         columns->address % item_size == 0 &&
         std::all_of(columns, columns + column_count, [&](const StridedColumn& column) {
           return column.type == columns->type && column.stride == column_count * item_size &&
                  column.address == columns->address + (&column - columns) * item_size;
         });
}

}  // namespace

void ReadColumn(const StridedColumn& column, RowSet rows, double* out) {
  GetColumnReader(column.type)(column, rows, out);
}

std::unique_ptr<Table> CreateColumnTable(const StridedColumn* columns, data_size_t num_rows, int num_columns) {
  if (num_columns == 0 || !IsRowMajorMatrix(columns, num_columns)) {
    return std::make_unique<StridedTable>(columns, num_rows, num_columns);
  }
  const auto* values = reinterpret_cast<const void*>(columns->address);
  const int is_row_major = 1, type = columns->type == MakeTypeCode('f', 4) ? C_API_DTYPE_FLOAT32 : C_API_DTYPE_FLOAT64;
  return CreateDenseTable(1, &values, type, &num_rows, num_columns, &is_row_major);
}

}  // namespace LightGBM::ema_fs
