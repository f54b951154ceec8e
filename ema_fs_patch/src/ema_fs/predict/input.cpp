#include <ema_fs/predict/input.h>

#include <LightGBM/c_api.h>
#include <ema_fs/data/binning/dense_table.h>

namespace LightGBM::ema_fs {

void TableInput::VisitColumns(const UsedColumns& columns, RowSet rows, const ColumnVisitor& visit) const {
  // Reading up to this many unused columns costs less than starting another range.
  constexpr int kMaxSkippedColumns = 4;
  const auto batch = table_->SelectRows(rows, ExecutionContext(1));
  const int num_present = columns.CountBefore(num_columns);
  for (int first = 0, end = 1; first < num_present; first = end++) {
    while (end < num_present && columns[end] - columns[end - 1] <= 1 + kMaxSkippedColumns) ++end;
    batch->VisitColumns(columns[first], columns[end - 1] + 1, [&](int column, ColumnValues column_values) {
      if (const int index = columns.GetIndex(column); index >= 0) visit(index, column_values);
    });
  }
  for (int index = num_present; index < columns.size(); ++index) visit(index, {nullptr, &rows.begin, 0});
}

void TableInput::GatherRows(const UsedColumns& columns, RowSet rows, size_t stride, double* out) const {
  VisitColumns(columns, rows, [&](int index, ColumnValues column_values) {
    for (data_size_t i = 0; column_values.positions && i < rows.count; ++i) out[i * stride + index] = 0;
    for (data_size_t i = 0; i < column_values.count; ++i)
      out[(column_values.positions ? column_values.positions[i] : i) * stride + index] = column_values.values[i];
  });
}

MatrixInput::MatrixInput(const void* values, int data_type, data_size_t row_count, int column_count, int is_row_major)
    : TableInput(CreateDenseTable(1, &values, data_type, &row_count, column_count, &is_row_major), true),
      values_(values),
      is_float32_(data_type == C_API_DTYPE_FLOAT32),
      is_row_major_(is_row_major) {}

void MatrixInput::GatherRows(const UsedColumns& columns, RowSet rows, size_t stride, double* out) const {
  const size_t row_stride = is_row_major_ ? num_columns : 1, column_stride = is_row_major_ ? 1 : num_rows;
  const int num_present = columns.CountBefore(num_columns);
  const auto copy_rows = [&](const auto* values) {
    for (data_size_t i = 0; i < rows.count; ++i, out += stride) {
      const auto* row = values + (rows.begin + i) * row_stride;
      for (int index = 0; index < num_present; ++index) out[index] = row[columns[index] * column_stride];
      std::fill(out + num_present, out + columns.size(), 0);
    }
  };
  is_float32_ ? copy_rows(static_cast<const float*>(values_)) : copy_rows(static_cast<const double*>(values_));
}

}  // namespace LightGBM::ema_fs
