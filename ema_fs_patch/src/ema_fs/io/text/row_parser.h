// Parses a row of a data file into its label and features.
#ifndef EMA_FS_IO_TEXT_ROW_PARSER_H_
#define EMA_FS_IO_TEXT_ROW_PARSER_H_

#include <LightGBM/dataset.h>
#include <ema_fs/common/number_parser.h>
#include <ema_fs/io/text/columns.h>
#include <ema_fs/io/text/file_layout.h>

#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace LightGBM::ema_fs::text {

// Pairs of feature index and value. Zeros may be omitted.
using SparseFeatures = std::vector<std::pair<int, double>>;

class RowParser final : public Parser {
 public:
  static constexpr size_t kBatchBytes = 16 << 20;

  RowParser(const FileLayout& layout, ColumnMapping mapping, EmptyRowMode empty_row_mode, bool precise_float_parser);

  // Appends to `features` in column order, or in index order for LibSVM. Must be called inside RunWithErrorLocation.
  void ParseOneLine(const char* row, SparseFeatures* features, double* label) const override;

  int NumFeatures() const override { return mapping_.num_features; }

  // Calls `parse_rows`, which may parse rows in any order and on any thread. On a parse error, reads the file again and
  // throws with the location of the first invalid row. Rows therefore need not store their line numbers, and the error
  // is deterministic.
  void RunWithErrorLocation(const std::function<void()>& parse_rows) const;

  void ForEachRow(const LineVisitor& visit) const { layout_.ForEachRow(empty_row_mode_, visit); }

  // Visits the rows that `row_filter` accepts, in batches of about kBatchBytes. `row_filter` is called once per row, in
  // order.
  void ForEachBatch(const std::function<bool()>& row_filter,
                    const std::function<void(const std::vector<std::string>&)>& visit) const;

  const ColumnMapping& column_mapping() const { return mapping_; }

 private:
  void ParseDelimitedRow(std::string_view row, SparseFeatures* features, double* label) const;
  void ParseLibSvmRow(const char* row, SparseFeatures* features, double* label) const;
  double ParseField(std::string_view field, int column_index) const;

  const FileLayout& layout_;
  const ColumnMapping mapping_;
  const EmptyRowMode empty_row_mode_;
  const NumberParser number_parser_;
  const NumberParser libsvm_value_parser_;  // LightGBM ignores precise_float_parser for LibSVM feature values
};

}  // namespace LightGBM::ema_fs::text

#endif  // EMA_FS_IO_TEXT_ROW_PARSER_H_
