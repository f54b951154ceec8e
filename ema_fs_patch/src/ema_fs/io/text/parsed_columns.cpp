#include <ema_fs/io/text/parsed_columns.h>

#include <ema_fs/common/execution_context.h>

#include <algorithm>
#include <cmath>

namespace LightGBM::ema_fs::text {
namespace {

// Input bytes per thread and pass. Small enough that parsed rows are still cached when they are copied to the columns.
constexpr size_t kBytesPerThread = 1 << 18;

// Consecutive rows that one thread parses. Cache-line aligned to avoid false sharing.
struct alignas(64) ParsedRowBlock {
  std::vector<SparseFeatures> rows;
  size_t num_rows;
  int num_columns;
};

bool CompareFeatureIndices(const SparseFeatures::value_type& a, const SparseFeatures::value_type& b) {
  return a.first < b.first;
}

// Reserves capacity for the remaining rows at the density observed so far, which avoids most reallocations of a dense
// column.
void GrowColumnCapacity(std::vector<double>* values, std::vector<int>* row_indices, size_t num_parsed_rows,
                        size_t num_rows) {
  const size_t size = values->size(), estimated_size = size * num_rows / (num_parsed_rows + 1) * 9 / 8;
  values->reserve(std::min(num_rows, std::clamp(estimated_size, size * 3 / 2 + 2, size * 64 + 2)));
  row_indices->reserve(values->capacity());
}

// Appends the features with indices in [begin, end) to their columns.
void AppendRowToColumns(const SparseFeatures& features, int row_index, int begin, int end, ParsedColumns* columns) {
  auto entry = std::lower_bound(features.begin(), features.end(), std::pair(begin, 0.0), CompareFeatureIndices);
  for (; entry != features.end() && entry->first < end; ++entry) {
    if (std::fabs(entry->second) <= kZeroThreshold) continue;
    auto& values = columns->values[entry->first];
    auto& row_indices = columns->row_indices[entry->first];
    if (values.size() == values.capacity()) GrowColumnCapacity(&values, &row_indices, row_index, columns->num_rows);
    values.push_back(entry->second);
    row_indices.push_back(row_index);
  }
}

class ParsedColumnsTable : public Table {
 public:
  ParsedColumnsTable(const ParsedColumns& columns, int num_columns)
      : Table(columns.num_rows, num_columns), columns_(columns) {}

  // Supports only a contiguous range of rows.
  std::unique_ptr<RowBatch> SelectRows(RowSet rows, const ExecutionContext&) const override {
    CHECK(rows.list == nullptr);
    return MakeRowBatch([this, rows](int begin, int end, const ColumnVisitor& visit) {
      std::vector<data_size_t> positions(rows.count + 1);
      for (int column_index = begin; column_index < end; ++column_index) {
        const std::vector<int>& row_indices = columns_.row_indices[column_index];
        const auto range_begin = std::lower_bound(row_indices.begin(), row_indices.end(), rows.begin);
        const auto range_end = std::lower_bound(range_begin, row_indices.end(), rows.begin + rows.count);
        ColumnValues column_values = {columns_.values[column_index].data() + (range_begin - row_indices.begin()),
                                      nullptr, static_cast<data_size_t>(range_end - range_begin)};
        if (column_values.count < rows.count) {
          std::transform(range_begin, range_end, positions.begin(), [&](int row) { return row - rows.begin; });
          column_values.positions = positions.data();
        }
        visit(column_index, column_values);
      }
    });
  }

  data_size_t num_rows_per_batch() const override { return 1 << 16; }

 private:
  const ParsedColumns& columns_;
};

}  // namespace

void ParsedColumns::ParseLines(const RowParser& parser, const std::string* lines, size_t num_lines, int max_num_columns,
                               const RowVisitor& visit) {
  num_rows = static_cast<int>(num_lines);
  for (auto& column : values) column.clear();
  for (auto& column : row_indices) column.clear();
  const auto execution = ExecutionContext::FromProcessSettings();
  const int num_threads = execution.num_threads();
  std::vector<ParsedRowBlock> blocks(num_threads);
  for (size_t first_line = 0, end_line = 0; first_line < num_lines; first_line = end_line) {
    for (size_t num_bytes = 0; end_line < num_lines &&
                               (num_bytes < num_threads * kBytesPerThread || (end_line - first_line) % num_threads);) {
      num_bytes += lines[end_line++].size() + sizeof(SparseFeatures);
    }
    execution.ParallelFor(num_threads, num_threads, [&](int task_index, int) {
      const auto [begin, end] = GetPartRange(end_line - first_line, task_index, num_threads);
      ParsedRowBlock& block = blocks[task_index];
      block.num_rows = end - begin;
      block.rows.resize(std::max(block.rows.size(), block.num_rows));
      block.num_columns = 0;
      for (size_t i = 0; i < block.num_rows; ++i) {
        SparseFeatures& features = block.rows[i];
        double label;
        features.clear();
        parser.ParseOneLine(lines[first_line + begin + i].c_str(), &features, &label);
        if (visit) visit(first_line + begin + i, label, features);
        if (!std::is_sorted(features.begin(), features.end(), CompareFeatureIndices)) {
          std::sort(features.begin(), features.end(), CompareFeatureIndices);
        }
        if (!features.empty()) block.num_columns = std::max(block.num_columns, features.back().first + 1);
      }
    });
    for (const auto& block : blocks) {
      values.resize(std::max<size_t>(values.size(), std::min(block.num_columns, max_num_columns)));
    }
    row_indices.resize(values.size());
    execution.ParallelFor(num_threads, num_threads, [&](int task_index, int) {
      const auto [begin, end] = GetPartRange(values.size(), task_index, num_threads);
      int row_index = static_cast<int>(first_line);
      for (const auto& block : blocks) {
        for (size_t i = 0; i < block.num_rows; ++i) AppendRowToColumns(block.rows[i], row_index++, begin, end, this);
      }
    });
  }
}

std::unique_ptr<Table> ParsedColumns::GetTableView(int num_columns) {
  values.resize(num_columns);
  row_indices.resize(num_columns);
  return std::make_unique<ParsedColumnsTable>(*this, num_columns);
}

}  // namespace LightGBM::ema_fs::text
