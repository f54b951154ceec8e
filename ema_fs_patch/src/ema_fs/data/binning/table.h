#ifndef EMA_FS_DATA_BINNING_TABLE_H_
#define EMA_FS_DATA_BINNING_TABLE_H_

#include <LightGBM/meta.h>
#include <ema_fs/common/execution_context.h>
#include <ema_fs/common/row_set.h>

#include <functional>
#include <memory>

// The interface through which binning reads any data source: a batch of rows, one column at a time.
namespace LightGBM::ema_fs {

// The values of one column for a RowSet. If `positions` is null, there is one value per row. Otherwise values[i]
// belongs to the row at positions[i] of the set, positions are non-decreasing, and the other rows are zero.
struct ColumnValues {
  const double* values;
  const data_size_t* positions;
  data_size_t count;
};

using ColumnVisitor = std::function<void(int column, ColumnValues column_values)>;

// A subset of a table's rows, prepared for reading by column.
class RowBatch {
 public:
  virtual ~RowBatch() = default;

  // Visits the columns [begin, end) in order. The values are valid only during the call to `visit`. Thread-safe.
  virtual void VisitColumns(int begin, int end, const ColumnVisitor& visit) const = 0;
};

class Table {
 public:
  Table(data_size_t row_count, int column_count) : num_rows(row_count), num_columns(column_count) {}
  virtual ~Table() = default;

  // Thread-safe. The table and rows.list must outlive the batch.
  virtual std::unique_ptr<RowBatch> SelectRows(RowSet rows, const ExecutionContext& execution) const = 0;

  // The preferred number of consecutive rows to select at a time.
  virtual data_size_t num_rows_per_batch() const { return 1024; }

  const data_size_t num_rows;
  const int num_columns;
};

// Returns a RowBatch that defers all work to function(begin, end, visit).
template <typename Function>
std::unique_ptr<RowBatch> MakeRowBatch(Function function) {
  struct LazyRowBatch : RowBatch {
    explicit LazyRowBatch(Function callable) : function(std::move(callable)) {}
    void VisitColumns(int begin, int end, const ColumnVisitor& visit) const override { function(begin, end, visit); }
    Function function;
  };
  return std::make_unique<LazyRowBatch>(std::move(function));
}

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_DATA_BINNING_TABLE_H_
