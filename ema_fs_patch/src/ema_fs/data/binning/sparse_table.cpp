#include <ema_fs/common/buffer.h>
#include <ema_fs/common/execution_context.h>
#include <ema_fs/data/binning/sparse_table.h>
#include <ema_fs/data/binning/types.h>

#include <algorithm>
#include <numeric>
#include <vector>

namespace LightGBM::ema_fs {
namespace {

// Base class of CSR and CSC tables. Row i of CSR, or column i of CSC, has the entries [indptr_[i], indptr_[i + 1]).
template <typename Value>
class CompressedTable : public Table {
 public:
  CompressedTable(const CompressedMatrix& matrix, data_size_t row_count, int column_count, int major_size)
      : Table(row_count, column_count), indices_(matrix.indices), values_(static_cast<const Value*>(matrix.values)) {
    DispatchIndptrType(matrix.indptr_type, [&](auto indptr_value) {
      std::copy_n(static_cast<const decltype(indptr_value)*>(matrix.indptr), major_size + size_t{1},
                  std::back_inserter(indptr_));
    });
  }

  // Enough rows that a column has several entries, and few enough that a batch fits in the cache.
  data_size_t num_rows_per_batch() const override {
    const double entries_per_batch = std::max(1e5, 16.0 * num_columns);
    return static_cast<data_size_t>(std::clamp(entries_per_batch * num_rows / (indptr_.back() + 1), 1.0, 1e6));
  }

 protected:
  std::vector<int64_t> indptr_;
  const int32_t* indices_;
  const Value* values_;
};

template <typename Value>
class CsrMatrixTable : public CompressedTable<Value> {
 public:
  CsrMatrixTable(const CompressedMatrix& matrix, data_size_t row_count, int column_count)
      : CompressedTable<Value>(matrix, row_count, column_count, row_count) {}

  // Transposes the rows in blocks that fit in the cache. Visiting a column concatenates its entries from all blocks.
  std::unique_ptr<RowBatch> SelectRows(RowSet rows, const ExecutionContext& execution) const override {
    std::vector<TransposedBlock> blocks(DivideRoundUp(rows.count, this->num_rows_per_batch()));
    execution.ParallelFor(static_cast<int>(blocks.size()), execution.num_threads(), [&](int i, int) {
      const auto [begin, end] = GetPartRange(rows.count, i, static_cast<int>(blocks.size()));
      blocks[i] = TransposeBlock(rows, begin, end);
    });
    return MakeRowBatch([blocks = std::move(blocks)](int begin, int end, const ColumnVisitor& visit) {
      std::vector<double> values;
      std::vector<data_size_t> positions(1);
      for (int column = begin; column < end; ++column) {
        values.clear();
        positions.clear();
        for (const TransposedBlock& block : blocks) {
          const size_t first_entry = block.column_starts[column], end_entry = block.column_starts[column + 1];
          values.insert(values.end(), block.values.begin() + first_entry, block.values.begin() + end_entry);
          positions.insert(positions.end(), block.positions.begin() + first_entry, block.positions.begin() + end_entry);
        }
        visit(column, {values.data(), positions.data(), static_cast<data_size_t>(values.size())});
      }
    });
  }

 private:
  struct TransposedBlock {
    std::vector<size_t> column_starts;
    Buffer<Value> values;
    Buffer<data_size_t> positions;
  };

  TransposedBlock TransposeBlock(RowSet rows, data_size_t begin, data_size_t end) const {
    const auto for_each_entry = [&](auto body) {
      for (data_size_t i = begin; i < end; ++i) {
        for (int64_t entry = this->indptr_[rows[i]], row_end = this->indptr_[rows[i] + 1]; entry < row_end; ++entry) {
          body(i, entry);
        }
      }
    };
    TransposedBlock block;
    block.column_starts.resize(this->num_columns + size_t{2});
    for_each_entry([&](data_size_t, int64_t entry) {
      const int column = this->indices_[entry];
      if (column < 0 || column >= this->num_columns) {
        Log::Fatal("A CSR matrix of %d columns has the column index %d", this->num_columns, column);
      }
      ++block.column_starts[column + size_t{2}];
    });
    std::partial_sum(block.column_starts.begin(), block.column_starts.end(), block.column_starts.begin());
    block.values.resize(block.column_starts.back());
    block.positions.resize(block.column_starts.back());
    for_each_entry([&](data_size_t position, int64_t entry) {
      const size_t destination = block.column_starts[this->indices_[entry] + 1]++;
      block.values[destination] = this->values_[entry];
      block.positions[destination] = position;
    });
    return block;
  }
};

template <typename Value>
class CscMatrixTable : public CompressedTable<Value> {
 public:
  CscMatrixTable(const CompressedMatrix& matrix, data_size_t row_count, int column_count)
      : CompressedTable<Value>(matrix, row_count, column_count, column_count) {
    std::vector<int8_t> is_unsorted(column_count);
    const auto execution = ExecutionContext::FromProcessSettings();
    execution.ParallelFor(column_count, execution.GetNumThreadsForCost(this->indptr_.back()), [&](int column, int) {
      is_unsorted[column] = !std::is_sorted(indices_ + indptr_[column], indices_ + indptr_[column + 1]);
    });
    if (std::count(is_unsorted.begin(), is_unsorted.end(), 1) > 0) SortIndices(execution);
  }

  std::unique_ptr<RowBatch> SelectRows(RowSet rows, const ExecutionContext&) const override {
    // The position of each row in rows.list, or -1.
    std::vector<data_size_t> position_by_row(rows.list ? this->num_rows : 0, -1);
    for (data_size_t i = 0; rows.list && i < rows.count; ++i) position_by_row[rows[i]] = i;
    return MakeRowBatch([this, rows, position_by_row = std::move(position_by_row)](int begin, int end,
                                                                                   const ColumnVisitor& visit) {
      Buffer<double> values;
      Buffer<data_size_t> positions;
      for (int column = begin; column < end; ++column) {
        const int32_t* cursor = std::lower_bound(indices_ + indptr_[column], indices_ + indptr_[column + 1], rows[0]);
        const int32_t* end_entry = std::upper_bound(cursor, indices_ + indptr_[column + 1], rows[rows.count - 1]);
        ColumnValues column_values = {EnsureSize(&values, end_entry - cursor),
                                      EnsureSize(&positions, end_entry - cursor + 1), 0};
        for (; cursor != end_entry; ++cursor) {
          values[column_values.count] = values_[cursor - indices_];
          positions[column_values.count] = rows.list ? position_by_row[*cursor] : *cursor - rows.begin;
          column_values.count += positions[column_values.count] >= 0;
        }
        visit(column, column_values);
      }
    });
  }

  data_size_t num_rows_per_batch() const override {
    return std::max(8192, CompressedTable<Value>::num_rows_per_batch());
  }

 private:
  using CompressedTable<Value>::indptr_, CompressedTable<Value>::indices_, CompressedTable<Value>::values_;

  void SortIndices(const ExecutionContext& execution) {
    sorted_indices_.resize(indptr_.back());
    sorted_values_.resize(indptr_.back());
    execution.ParallelFor(this->num_columns, execution.num_threads(), [&](int column, int) {
      std::vector<std::pair<int32_t, int64_t>> order;
      for (int64_t entry = indptr_[column]; entry < indptr_[column + 1]; ++entry) {
        order.emplace_back(indices_[entry], entry);
      }
      std::sort(order.begin(), order.end());
      for (size_t i = 0; i < order.size(); ++i) {
        sorted_indices_[indptr_[column] + i] = order[i].first;
        sorted_values_[indptr_[column] + i] = values_[order[i].second];
      }
    });
    indices_ = sorted_indices_.data();
    values_ = sorted_values_.data();
  }

  Buffer<int32_t> sorted_indices_;
  Buffer<Value> sorted_values_;
};

template <template <typename> class TableType>
std::unique_ptr<Table> CreateTypedTable(const CompressedMatrix& matrix, data_size_t num_rows, int num_columns) {
  return DispatchValueType(matrix.values_type, [&](auto value) -> std::unique_ptr<Table> {
    return std::make_unique<TableType<decltype(value)>>(matrix, num_rows, num_columns);
  });
}

}  // namespace

std::unique_ptr<Table> CreateCsrTable(const CompressedMatrix& matrix, data_size_t num_rows, int num_columns) {
  return CreateTypedTable<CsrMatrixTable>(matrix, num_rows, num_columns);
}

std::unique_ptr<Table> CreateCscTable(const CompressedMatrix& matrix, data_size_t num_rows, int num_columns) {
  return CreateTypedTable<CscMatrixTable>(matrix, num_rows, num_columns);
}

}  // namespace LightGBM::ema_fs
