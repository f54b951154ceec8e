#include <ema_fs/common/buffer.h>
#include <ema_fs/data/binning/dense_table.h>
#include <ema_fs/data/binning/types.h>
#include <ema_fs/kernels/kernels.h>

#include <algorithm>
#include <numeric>
#include <vector>

namespace LightGBM::ema_fs {
namespace {

// The number of columns that are transposed together: one cache line of floats.
constexpr int kColumnsPerStrip = 16;
constexpr int kRowsPerBlock = 1024;

template <typename Value>
class StackedMatrixTable : public Table {
 public:
  StackedMatrixTable(int num_matrices, const void* const* data, const int32_t* row_counts, int column_count,
                     const int* is_row_major)
      : Table(std::accumulate(row_counts, row_counts + num_matrices, 0), column_count) {
    data_size_t begin = 0;
    for (int i = 0; i < num_matrices; begin += row_counts[i++]) {
      const size_t row_stride = is_row_major[i] ? column_count : 1, column_stride = is_row_major[i] ? 1 : row_counts[i];
      matrices_.push_back(
          {static_cast<const Value*>(data[i]), begin, begin + row_counts[i], row_stride, column_stride});
      if (is_row_major[i]) strip_width_ = kColumnsPerStrip;
    }
  }

  std::unique_ptr<RowBatch> SelectRows(RowSet rows, const ExecutionContext&) const override {
    return MakeRowBatch([this, rows](int begin, int end, const ColumnVisitor& visit) {
      // An odd number of cache lines, so that the columns do not map to the same cache sets.
      const size_t pitch = (rows.count | 15) + 9;
      Buffer<double> strip(std::min(strip_width_, end - begin) * pitch);
      for (int first_column = begin; first_column < end; first_column += strip_width_) {
        const int width = std::min(strip_width_, end - first_column);
        CopyStrip(rows, first_column, width, pitch, strip.data());
        for (int i = 0; i < width; ++i) visit(first_column + i, {&strip[i * pitch], nullptr, rows.count});
      }
    });
  }

  data_size_t num_rows_per_batch() const override { return strip_width_ > 1 ? 1024 : 8192; }

 private:
  struct Matrix {
    const Value* values;
    data_size_t begin, end;
    size_t row_stride, column_stride;
  };

  void CopyStrip(RowSet rows, int first_column, int width, size_t pitch, double* __restrict out) const {
    data_size_t i = 0;
    for (const Matrix& matrix : matrices_) {
      const data_size_t end = static_cast<data_size_t>(
          rows.list ? std::lower_bound(rows.list, rows.list + rows.count, matrix.end) - rows.list
                    : std::clamp(matrix.end - rows.begin, 0, rows.count));
      const auto get_row = [&](data_size_t index) {
        return matrix.values + first_column * matrix.column_stride + (rows[index] - matrix.begin) * matrix.row_stride;
      };
      for (int count; matrix.column_stride == 1 && i < end; i += count) {
        const void* block[kRowsPerBlock];
        count = std::min(kRowsPerBlock, end - i);
        for (int j = 0; j < count; ++j) block[j] = get_row(i + j);
        kernels_.transpose_rows(block, sizeof(Value) == sizeof(float), count, width, pitch, out + i);
      }
      for (int column = 0; column < width; ++column) {
        for (data_size_t j = i; j < end; ++j) out[column * pitch + j] = get_row(j)[column * matrix.column_stride];
      }
      i = end;
    }
  }

  std::vector<Matrix> matrices_;
  int strip_width_ = 1;
  const Kernels& kernels_ = GetKernels();
};

}  // namespace

std::unique_ptr<Table> CreateDenseTable(int num_matrices, const void* const* data, int data_type,
                                        const int32_t* num_rows, int num_columns, const int* is_row_major) {
  return DispatchValueType(data_type, [&](auto value) -> std::unique_ptr<Table> {
    return std::make_unique<StackedMatrixTable<decltype(value)>>(num_matrices, data, num_rows, num_columns,
                                                                 is_row_major);
  });
}

}  // namespace LightGBM::ema_fs
