#ifndef EMA_FS_PREDICT_INPUT_H_
#define EMA_FS_PREDICT_INPUT_H_

#include <ema_fs/data/binning/table.h>

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace LightGBM::ema_fs {

// The ascending list of input columns that a range of trees uses, and the map from a column to its index in the list.
class UsedColumns {
 public:
  explicit UsedColumns(const std::vector<uint8_t>& is_used) : index_by_column_(is_used.size(), -1) {
    for (size_t column = 0; column < is_used.size(); ++column) {
      if (!is_used[column]) continue;
      index_by_column_[column] = size();
      columns_.push_back(static_cast<int>(column));
    }
  }

  int size() const { return static_cast<int>(columns_.size()); }
  int operator[](int index) const { return columns_[index]; }
  // Returns -1 if `column` is unused.
  int GetIndex(int column) const {
    return static_cast<size_t>(column) < index_by_column_.size() ? index_by_column_[column] : -1;
  }

  // Returns the number of used columns that are less than `column`.
  int CountBefore(int column) const {
    return static_cast<int>(std::lower_bound(columns_.begin(), columns_.end(), column) - columns_.begin());
  }

 private:
  std::vector<int> index_by_column_, columns_;
};

// The rows to predict. Columns from num_columns on are read as 0. Thread-safe.
class Input {
 public:
  Input(data_size_t row_count, int column_count, bool round_to_zero)
      : num_rows(row_count), num_columns(column_count), rounds_to_zero(round_to_zero) {}
  virtual ~Input() = default;

  // Calls visit(index, column_values) for each index of `columns`. `rows` must be consecutive.
  virtual void VisitColumns(const UsedColumns& columns, RowSet rows, const ColumnVisitor& visit) const = 0;

  // Sets out[i * stride + index] to the value of columns[index] in row i of `rows`, which must be consecutive.
  virtual void GatherRows(const UsedColumns& columns, RowSet rows, size_t stride, double* out) const = 0;

  const data_size_t num_rows;
  const int num_columns;
  // LightGBM rounds values within kZeroThreshold of 0 to 0 in dense and CSC matrices, but not in CSR matrices or Arrow
  // tables.
  const bool rounds_to_zero;
};

// An input that is read column by column.
class TableInput : public Input {
 public:
  TableInput(std::unique_ptr<Table> table, bool round_to_zero)
      : Input(table->num_rows, table->num_columns, round_to_zero), table_(std::move(table)) {}

  void VisitColumns(const UsedColumns& columns, RowSet rows, const ColumnVisitor& visit) const override;
  void GatherRows(const UsedColumns& columns, RowSet rows, size_t stride, double* out) const override;

 private:
  std::unique_ptr<Table> table_;
};

// A dense float32 or float64 matrix. The arguments are those of the C API.
class MatrixInput : public TableInput {
 public:
  MatrixInput(const void* values, int data_type, data_size_t row_count, int column_count, int is_row_major);

  void GatherRows(const UsedColumns& columns, RowSet rows, size_t stride, double* out) const override;

 private:
  const void* values_;
  bool is_float32_, is_row_major_;
};

// An input that is read row by row: visit_row(row, add_entry) calls add_entry(column, value) for each entry of the row.
// Of duplicate entries, the last takes effect.
template <typename RowVisitor>
class SparseRowInput : public Input {
 public:
  SparseRowInput(data_size_t row_count, int column_count, bool round_to_zero, RowVisitor visit_row)
      : Input(row_count, column_count, round_to_zero), visit_row_(visit_row) {}

  void VisitColumns(const UsedColumns& columns, RowSet rows, const ColumnVisitor& visit) const override {
    std::vector<size_t> offsets(columns.size() + size_t{2});
    ForEachEntry(columns, rows, [&](data_size_t, int index, double) { ++offsets[index + size_t{2}]; });
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    std::vector<double> values(offsets.back() + 1);
    std::vector<data_size_t> positions(values.size());
    ForEachEntry(columns, rows, [&](data_size_t i, int index, double value) {
      const size_t offset = offsets[index + size_t{1}]++;
      values[offset] = value;
      positions[offset] = i;
    });
    for (int index = 0; index < columns.size(); ++index) {
      const size_t offset = offsets[index];
      visit(index, {&values[offset], &positions[offset], static_cast<data_size_t>(offsets[index + 1] - offset)});
    }
  }

  void GatherRows(const UsedColumns& columns, RowSet rows, size_t stride, double* out) const override {
    for (data_size_t i = 0; i < rows.count; ++i) std::fill_n(out + i * stride, columns.size(), 0);
    ForEachEntry(columns, rows, [&](data_size_t i, int index, double value) { out[i * stride + index] = value; });
  }

 private:
  template <typename Body>
  void ForEachEntry(const UsedColumns& columns, RowSet rows, Body body) const {
    for (data_size_t i = 0; i < rows.count; ++i) {
      visit_row_(rows.begin + i, [&](int column, double value) {
        if (const int index = columns.GetIndex(column); index >= 0) body(i, index, value);
      });
    }
  }

  RowVisitor visit_row_;
};

using SparseRow = std::vector<std::pair<int, double>>;

// Wraps rows in the output format of LightGBM's text parsers.
inline auto MakeParsedRowInput(const SparseRow* rows, data_size_t num_rows, int num_columns) {
  return SparseRowInput(num_rows, num_columns, false, [rows](data_size_t row, auto add_entry) {
    for (const auto& [column, value] : rows[row]) add_entry(column, value);
  });
}

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_PREDICT_INPUT_H_
