// Maps the columns of a data file to the label, weight, query and features, for training, validation and prediction.
#ifndef EMA_FS_IO_TEXT_COLUMNS_H_
#define EMA_FS_IO_TEXT_COLUMNS_H_

#include <ema_fs/io/text/file_layout.h>

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace LightGBM::ema_fs::text {

struct ColumnSpec {
  static constexpr int kLabel = -1, kUnused = -2;
  enum ValueType { kNumber, kNumberOrMissing, kAnyString };

  // A real feature index, kLabel or kUnused. As in LightGBM, weight, query and ignored columns count as features.
  int feature_index;
  ValueType allowed_values;
};

struct ColumnMapping {
  std::vector<ColumnSpec> specs;  // for LibSVM: one per index, and empty unless a header reorders the features
  int num_features = 0;
  int weight_index = -1, query_index = -1;  // real feature indices, or -1
  bool requires_label = true;
  int64_t index_limit = INT32_MAX;  // exclusive upper bound of LibSVM indices
};

// The parameters label_column, weight_column, group_column and ignore_column, as DatasetLoader resolves them.
struct ColumnRoles {
  int label_index, weight_index, query_index;
  const std::unordered_set<int>& ignored_features;
};

ColumnMapping MapTrainingColumns(const FileLayout& layout, const ColumnRoles& roles);

// Returns feature names for a file without a header. Trailing columns that are empty in every row may result from
// trailing delimiters. They are named "Empty_N", so that prediction can identify them.
std::vector<std::string> MakeDefaultFeatureNames(const FileLayout& layout, int num_features);

// The unresolved parameter strings, for a file whose column order may differ from the training file's.
struct ColumnRoleParams {
  std::string label_column, weight_column, group_column;
};

ColumnMapping MapValidationColumns(const FileLayout& layout, const ColumnRoles& roles,
                                   const ColumnRoleParams& role_params, const std::vector<std::string>& feature_names,
                                   const std::vector<bool>& is_used);

// `is_used` marks the features that the model splits on. `label_index` is the label's column in the training file.
ColumnMapping MapPredictionColumns(const FileLayout& layout, const std::vector<std::string>& feature_names,
                                   const std::vector<bool>& is_used, int label_index, bool check_shape);

// Returns the entry of `header` that matches the label's `name`, which may differ in letter case or have _ for a space.
std::string ResolveLabelName(const std::string& path, const std::string& name, const std::vector<std::string>& header);

// Adds the names in `parameters` of the form "name:a,b" to `index_by_name`, matched as in ResolveLabelName.
void AddColumnNameAliases(const std::vector<std::string>& parameters, const std::vector<std::string>& header,
                          std::unordered_map<std::string, int>* index_by_name);

// Throws unless 0 <= label_index < num_columns.
void CheckLabelColumn(const std::string& path, int label_index, int num_columns);

// Throws if a feature has a different index in the file than in the model. Refitting and continued training take the
// feature names and their order from the data.
void CheckFeatureOrder(const std::string& path, const std::vector<std::string>& file_feature_names,
                       const std::vector<std::string>& model_feature_names);

}  // namespace LightGBM::ema_fs::text

#endif  // EMA_FS_IO_TEXT_COLUMNS_H_
