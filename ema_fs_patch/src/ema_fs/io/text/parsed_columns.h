// Rows of a data file, parsed in parallel and stored as sparse columns for bin construction.
#ifndef EMA_FS_IO_TEXT_PARSED_COLUMNS_H_
#define EMA_FS_IO_TEXT_PARSED_COLUMNS_H_

#include <ema_fs/data/binning/table.h>
#include <ema_fs/io/text/row_parser.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace LightGBM::ema_fs::text {

// Receives the row's index in `lines`, its label and its features. Called concurrently from several threads.
using RowVisitor = std::function<void(size_t, double, const SparseFeatures&)>;

struct ParsedColumns {
  // Replaces the contents with the parsed `lines`. Features with an index >= `max_num_columns` are omitted.
  void ParseLines(const RowParser& parser, const std::string* lines, size_t num_lines, int max_num_columns,
                  const RowVisitor& visit);

  // Returns a non-owning view with `num_columns` columns.
  std::unique_ptr<Table> GetTableView(int num_columns);

  // The nonzero values and their row indices, for each feature up to the maximum index parsed so far.
  std::vector<std::vector<double>> values;
  std::vector<std::vector<int>> row_indices;
  int num_rows = 0;
};

}  // namespace LightGBM::ema_fs::text

#endif  // EMA_FS_IO_TEXT_PARSED_COLUMNS_H_
