// The member of LightGBM's DatasetLoader that finds bins from sampled lines of text.
#include <LightGBM/dataset_loader.h>
#include <LightGBM/network.h>
#include <ema_fs/io/text/parsed_columns.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <string>
#include <vector>

namespace LightGBM {
namespace {

// For the user's own Parser (parser_config_file), which may not be thread-safe.
ema_fs::text::ParsedColumns ParseWithCustomParser(const Parser& parser, const std::vector<std::string>& lines) {
  ema_fs::text::ParsedColumns columns;
  for (int row = 0; row < static_cast<int>(lines.size()); ++row) {
    ema_fs::text::SparseFeatures features;
    double label;
    parser.ParseOneLine(lines[row].c_str(), &features, &label);
    for (const auto& [column, value] : features) {
      columns.values.resize(std::max<size_t>(columns.values.size(), column + 1));
      columns.row_indices.resize(columns.values.size());
      if (std::fabs(value) <= kZeroThreshold) continue;
      columns.values[column].push_back(value);
      columns.row_indices[column].push_back(row);
    }
  }
  return columns;
}

void CheckColumnIndex(const char* parameter, int index, int max_index) {
  if (index > max_index) Log::Fatal("%s has the index %d, but the maximum is %d", parameter, index, max_index);
}

}  // namespace

// `parsed` is null, or has the columns of `lines`.
void DatasetLoader::ConstructBinMappersFromTextData(int, int num_machines, const std::vector<std::string>& lines,
                                                    const Parser* parser, Dataset* dataset,
                                                    ema_fs::text::ParsedColumns* parsed) {
  const auto start_time = std::chrono::steady_clock::now();
  ema_fs::text::ParsedColumns custom_columns;
  ema_fs::text::ParsedColumns& columns = parsed ? * parsed : custom_columns = ParseWithCustomParser(*parser, lines);
  columns.num_rows = static_cast<int>(lines.size());
  int num_columns = std::max(static_cast<int>(columns.values.size()), parser->NumFeatures());
  if (num_machines > 1) num_columns = Network::GlobalSyncUpByMax(num_columns);
  if (!feature_names_.empty() && feature_names_.size() != static_cast<size_t>(num_columns)) {
    Log::Fatal("The header names %zu features, but the data has %d", feature_names_.size(), num_columns);
  }
  // With a custom parser, label_column refers to the raw fields and not to the features.
  if (dataset->parser_config_str_.empty()) {
    if (label_idx_ < 0) Log::Fatal("label_column should not be negative, got %d", label_idx_);
    CheckColumnIndex("label_column", label_idx_, num_columns);
  }
  CheckColumnIndex("weight_column", weight_idx_, num_columns - 1);
  CheckColumnIndex("group_column", group_idx_, num_columns - 1);

  const auto table = columns.GetTableView(num_columns);
  const auto sample = table->SelectRows({nullptr, 0, columns.num_rows}, ema_fs::ExecutionContext(1));
  dataset->feature_groups_.clear();
  ConstructBinsFromSample(*sample, num_columns, lines.size(), dataset->num_data(), num_machines > 1,
                          Common::Vector2Ptr(&columns.row_indices).data(), Common::Vector2Ptr(&columns.values).data(),
                          Common::VectorSize(columns.row_indices).data(), dataset);
  if (dataset->has_raw()) dataset->ResizeRaw(columns.num_rows);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_time;
  Log::Info("Construct bin mappers from text data time %.2f seconds", elapsed.count());
}

}  // namespace LightGBM
