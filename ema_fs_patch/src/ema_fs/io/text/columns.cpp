#include <ema_fs/io/text/columns.h>

#include <LightGBM/utils/common.h>
#include <LightGBM/utils/log.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

namespace LightGBM::ema_fs::text {
namespace {

constexpr int kNotFound = -1;
constexpr const char* kNamePrefix = "name:";
constexpr const char* kEmptyPrefix = "Empty_";

// Maps names to indices. Falls back to a case-insensitive match if that is unique.
class NameIndex {
 public:
  explicit NameIndex(const std::vector<std::string>& names) {
    for (int i = 0; i < static_cast<int>(names.size()); ++i) {
      index_by_name_.emplace(NormalizeFeatureName(names[i]), i);
      const auto [entry, is_new] = index_by_lowercase_name_.emplace(ToLowercase(NormalizeFeatureName(names[i])), i);
      if (!is_new) entry->second = kNotFound;
    }
  }

  int FindExactMatch(std::string_view name) const { return LookUpIndex(index_by_name_, NormalizeFeatureName(name)); }

  int FindMatch(std::string_view name) const {
    const int index = FindExactMatch(name);
    return index != kNotFound ? index : LookUpIndex(index_by_lowercase_name_, ToLowercase(NormalizeFeatureName(name)));
  }

 private:
  using IndexMap = std::unordered_map<std::string, int>;
  static int LookUpIndex(const IndexMap& map, const std::string& key) {
    return map.count(key) ? map.at(key) : kNotFound;
  }
  IndexMap index_by_name_, index_by_lowercase_name_;
};

[[noreturn]] void ThrowDuplicateName(const FileLayout& layout, int column_index, int first_occurrence) {
  ThrowParseError(layout.path, layout.header_line_number, column_index + 1,
                  fmt::format("the name {} duplicates the name of column {}", Quote(layout.column_names[column_index]),
                              first_occurrence + 1));
}

// Assigns consecutive feature indices to all columns except `label_index`, which may be kNotFound.
ColumnMapping MapColumnsByPosition(int num_columns, int label_index) {
  ColumnMapping mapping;
  for (int i = 0; i < num_columns; ++i) {
    mapping.specs.push_back(
        {i == label_index ? ColumnSpec::kLabel : mapping.num_features++, ColumnSpec::kNumberOrMissing});
  }
  return mapping;
}

struct NameMatchResult {
  ColumnMapping mapping;
  std::vector<int> unmatched_features;  // indices of the features whose name matches no column
};

NameMatchResult MatchColumnsByName(const FileLayout& layout, const std::vector<std::string>& feature_names) {
  NameMatchResult match;
  match.mapping.num_features = static_cast<int>(feature_names.size());
  match.mapping.specs.assign(layout.num_columns, {ColumnSpec::kUnused, ColumnSpec::kNumberOrMissing});
  const NameIndex file_index(layout.column_names), model_index(feature_names);
  for (int feature_index = 0; feature_index < match.mapping.num_features; ++feature_index) {
    const int column_index = file_index.FindMatch(feature_names[feature_index]);
    // If the training header had spaces around a name, the model's feature name has underscores instead.
    const size_t first_offset = feature_names[feature_index].find_first_not_of('_'),
                 last_offset = feature_names[feature_index].find_last_not_of('_');
    const int matched_column =
        column_index != kNotFound || first_offset == std::string::npos
            ? column_index
            : file_index.FindMatch(feature_names[feature_index].substr(first_offset, last_offset + 1 - first_offset));
    const int exact_match_feature =
        matched_column == kNotFound ? kNotFound : model_index.FindExactMatch(layout.column_names[matched_column]);
    if (matched_column == kNotFound || (exact_match_feature != kNotFound && exact_match_feature != feature_index) ||
        match.mapping.specs[matched_column].feature_index >= 0) {
      match.unmatched_features.push_back(feature_index);
    } else {
      match.mapping.specs[matched_column].feature_index = feature_index;
    }
  }
  for (int column_index = 0; column_index < layout.num_columns; ++column_index) {
    const int first_occurrence = file_index.FindExactMatch(layout.column_names[column_index]);
    if (first_occurrence != column_index && match.mapping.specs[first_occurrence].feature_index >= 0) {
      ThrowDuplicateName(layout, column_index, first_occurrence);
    }
  }
  return match;
}

// Returns whether `by_position` assigns the same feature to every column that `by_name` matched.
bool IsConsistentMapping(const ColumnMapping& by_name, const ColumnMapping& by_position) {
  return std::equal(
      by_name.specs.begin(), by_name.specs.end(), by_position.specs.begin(), by_position.specs.end(),
      [](ColumnSpec a, ColumnSpec b) { return a.feature_index < 0 || a.feature_index == b.feature_index; });
}

// Sets allowed_values for each column. A column that is never used may contain any string.
template <typename Predicate>
void SetAllowedValues(ColumnMapping* mapping, Predicate is_feature_used) {
  for (ColumnSpec& column : mapping->specs) {
    if (column.feature_index == ColumnSpec::kLabel) {
      column.allowed_values = mapping->requires_label ? ColumnSpec::kNumber : ColumnSpec::kAnyString;
    } else if (column.feature_index >= 0 &&
               (column.feature_index == mapping->weight_index || column.feature_index == mapping->query_index)) {
      column.allowed_values = ColumnSpec::kNumber;
    } else if (column.feature_index == ColumnSpec::kUnused || !is_feature_used(column.feature_index)) {
      column.allowed_values = ColumnSpec::kAnyString;
    }
  }
}

void CheckColumnNames(const FileLayout& layout, const ColumnMapping& mapping) {
  const NameIndex name_index(layout.column_names);
  for (int i = 0; i < static_cast<int>(layout.column_names.size()); ++i) {
    const std::string& name = layout.column_names[i];
    if (name.empty() && mapping.specs[i].allowed_values != ColumnSpec::kAnyString) {
      ThrowParseError(layout.path, layout.header_line_number, i + 1,
                      "the column has no name. Name it, or if it is a row index, save the file without it");
    }
    if (mapping.specs[i].feature_index == ColumnSpec::kLabel) continue;
    if (!Common::CheckAllowedJSON(name)) {
      ThrowParseError(
          layout.path, layout.header_line_number, i + 1,
          fmt::format("the name {} has one of the characters \",:[]{{}}, which a model cannot store", Quote(name)));
    }
    const int first_occurrence = name_index.FindExactMatch(name);
    if (first_occurrence != i && mapping.specs[first_occurrence].feature_index != ColumnSpec::kLabel) {
      ThrowDuplicateName(layout, i, first_occurrence);
    }
  }
}

ColumnMapping MapLibSvmColumns(const FileLayout& layout, const ColumnRoles& roles, int num_features) {
  if (roles.label_index != 0) {
    ThrowParseError(layout.path, 0, 0, "the label of a LibSVM file is its first column. Remove label_column");
  }
  return {{}, num_features, roles.weight_index, roles.query_index};
}

// Returns the index in `names` that a parameter of the form "name:..." refers to, or else `default_index`.
int ResolveColumnName(const std::string& parameter, const std::vector<std::string>& names, int default_index) {
  if (!Common::StartsWith(parameter, kNamePrefix)) return default_index;
  const int index = NameIndex(names).FindMatch(parameter.substr(std::strlen(kNamePrefix)));
  return index != kNotFound ? index : default_index;
}

// Returns the index of the label column, after the features have been matched by name.
int FindLabelColumn(const FileLayout& layout, const ColumnMapping& mapping, int expected_index) {
  std::vector<int> unused_columns;
  for (int i = 0; i < layout.num_columns; ++i) {
    if (mapping.specs[i].feature_index == ColumnSpec::kUnused && !layout.column_names[i].empty())
      unused_columns.push_back(i);
  }
  if (unused_columns.size() == 1) return unused_columns[0];
  if (std::count(unused_columns.begin(), unused_columns.end(), expected_index)) return expected_index;
  ThrowParseError(layout.path, layout.header_line_number, 0,
                  unused_columns.empty() ? "no label column was found: all named columns are features"
                                         : "several columns could be the label. Select one with label_column=name:...");
}

// In a LibSVM file with a header, index i refers to the i-th name after the label's name.
std::vector<ColumnSpec> MapLibSvmIndices(const FileLayout& layout, const std::vector<std::string>& feature_names,
                                         const std::vector<bool>& is_used) {
  if (!layout.header_line_number) return {};
  NameMatchResult match = MatchColumnsByName(layout, feature_names);
  if (match.unmatched_features.size() == feature_names.size()) return {};
  for (const int feature_index : match.unmatched_features) {
    if (is_used[feature_index]) {
      ThrowParseError(layout.path, layout.header_line_number, 0,
                      fmt::format("no column is named {}", Quote(feature_names[feature_index])));
    }
  }
  std::vector<ColumnSpec>& specs = match.mapping.specs;
  if (layout.libsvm_has_label && specs[0].feature_index == ColumnSpec::kUnused) specs.erase(specs.begin());
  return specs;
}

[[noreturn]] void ThrowShapeMismatch(const FileLayout& layout, int num_features, size_t expected_num_features) {
  ThrowParseError(layout.path, layout.first_row_line_number, 0,
                  fmt::format("The number of features in data ({}) is not the model's ({}). If that is intended, set "
                              "predict_disable_shape_check=true",
                              num_features, expected_num_features));
}

ColumnMapping MapPredictionColumnsByPosition(const FileLayout& layout, const std::vector<std::string>& feature_names,
                                             int label_index) {
  const int num_features = static_cast<int>(feature_names.size());
  int num_populated_features = num_features;
  while (num_populated_features > 0 &&
         feature_names[num_populated_features - 1] == kEmptyPrefix + std::to_string(num_populated_features - 1)) {
    --num_populated_features;
  }
  if (num_populated_features < num_features && layout.num_columns <= num_features) {
    if (layout.CountPopulatedColumns() > num_populated_features) {
      ThrowParseError(
          layout.path, layout.first_row_line_number, num_populated_features + 1,
          "this column was empty in the training file, so its values may be a new feature or be shifted by a label. "
          "Use the same columns as the training file, including the label");
    }
    ColumnMapping mapping = MapColumnsByPosition(layout.num_columns, kNotFound);
    if (layout.num_columns >= num_populated_features) mapping.num_features = num_features;
    return mapping;
  }
  if (layout.num_columns <= num_features) {
    return MapColumnsByPosition(layout.num_columns, layout.num_columns == num_features ? kNotFound : label_index);
  }
  const int num_populated_columns = layout.CountPopulatedColumns();
  if (num_populated_columns <= num_populated_features && label_index < num_populated_columns) {
    ThrowParseError(
        layout.path, layout.first_row_line_number, num_features + 1,
        "this column is empty in every row, so the file has either no label and a trailing delimiter, or a label and "
        "a missing last feature. Add a header, remove the delimiter, or write NaN in the column");
  }
  return MapColumnsByPosition(std::max(num_populated_columns, num_features + 1), label_index);
}

ColumnMapping MapPredictionColumnsByName(const FileLayout& layout, const std::vector<std::string>& feature_names,
                                         const std::vector<bool>& is_used, bool check_shape) {
  const NameMatchResult match = MatchColumnsByName(layout, feature_names);
  const ColumnMapping by_position = MapColumnsByPosition(layout.num_columns, kNotFound);
  if (match.unmatched_features.size() == feature_names.size() &&
      by_position.num_features == match.mapping.num_features) {
    Log::Warning("No column name in %s matches a feature name of the model. Matching columns by position.",
                 layout.path.c_str());
    return by_position;
  }
  for (const int feature_index : match.unmatched_features) {
    if (!is_used[feature_index]) continue;
    const std::string reason =
        fmt::format("no column is named {}, a feature of the model", Quote(feature_names[feature_index]));
    if (check_shape) ThrowParseError(layout.path, layout.header_line_number, 0, reason);
    Log::Warning("%s: %s", layout.path.c_str(), reason.c_str());
  }
  return !check_shape && IsConsistentMapping(match.mapping, by_position) ? by_position : match.mapping;
}

}  // namespace

ColumnMapping MapTrainingColumns(const FileLayout& layout, const ColumnRoles& roles) {
  if (layout.is_libsvm()) {
    const int num_detected = layout.CountLibSvmFeatures(), num_named = static_cast<int>(layout.column_names.size()) - 1;
    if (num_named > 0 && num_named < num_detected) {
      ThrowParseError(layout.path, layout.header_line_number, 0,
                      fmt::format("the header names {} of the {} features", num_named, num_detected));
    }
    ColumnMapping mapping = MapLibSvmColumns(layout, roles, std::max(num_detected, num_named));
    // Memory usage grows with the maximum index, so limit the index according to the file size.
    mapping.index_limit = std::max<int64_t>(1 << 24, std::filesystem::file_size(layout.path));
    return mapping;
  }
  const int num_columns = layout.num_columns;
  if (num_columns == 1) {
    ThrowParseError(
        layout.path, layout.header_line_number ? layout.header_line_number : layout.first_row_line_number, 1,
        "found 1 column, but a label and a feature are required. Separate fields with commas, semicolons or tabs");
  }
  CheckLabelColumn(layout.path, roles.label_index, num_columns);
  ColumnMapping mapping = MapColumnsByPosition(num_columns, roles.label_index);
  if (std::max(roles.weight_index, roles.query_index) >= mapping.num_features) {
    ThrowParseError(layout.path, 0, 0,
                    fmt::format("{}_column is {}, but the valid range is 0 to {}, excluding the label column",
                                roles.weight_index > roles.query_index ? "weight" : "group",
                                std::max(roles.weight_index, roles.query_index), num_columns - 2));
  }
  mapping.weight_index = roles.weight_index;
  mapping.query_index = roles.query_index;
  SetAllowedValues(&mapping, [&](int feature_index) { return !roles.ignored_features.count(feature_index); });
  CheckColumnNames(layout, mapping);
  return mapping;
}

std::vector<std::string> MakeDefaultFeatureNames(const FileLayout& layout, int num_features) {
  const int num_populated_features = layout.CountPopulatedColumns() - 1;
  std::vector<std::string> names;
  for (int i = 0; i < num_features; ++i) {
    names.push_back((i < num_populated_features ? "Column_" : kEmptyPrefix) + std::to_string(i));
  }
  return names;
}

ColumnMapping MapValidationColumns(const FileLayout& layout, const ColumnRoles& roles,
                                   const ColumnRoleParams& role_params, const std::vector<std::string>& feature_names,
                                   const std::vector<bool>& is_used) {
  const int num_features = static_cast<int>(feature_names.size());
  if (layout.is_libsvm()) {
    ColumnMapping mapping = MapLibSvmColumns(layout, roles, num_features);
    mapping.specs = MapLibSvmIndices(layout, feature_names, is_used);
    return mapping;
  }
  const int label_index = ResolveColumnName(role_params.label_column, layout.column_names, roles.label_index);
  const int weight_index = ResolveColumnName(role_params.weight_column, feature_names, roles.weight_index);
  const int query_index = ResolveColumnName(role_params.group_column, feature_names, roles.query_index);
  ColumnMapping mapping = MapColumnsByPosition(layout.num_columns, label_index);
  if (layout.header_line_number) {
    NameMatchResult match = MatchColumnsByName(layout, feature_names);
    const bool is_training_order = mapping.num_features == num_features && IsConsistentMapping(match.mapping, mapping);
    if (!is_training_order && match.unmatched_features.size() < feature_names.size()) {
      for (const int feature_index : match.unmatched_features) {
        if (!is_used[feature_index] && feature_index != weight_index && feature_index != query_index) continue;
        ThrowParseError(
            layout.path, layout.header_line_number, 0,
            fmt::format("no column is named {}, a feature of the training data", Quote(feature_names[feature_index])));
      }
      mapping = std::move(match.mapping);
      mapping.specs[FindLabelColumn(layout, mapping, label_index)].feature_index = ColumnSpec::kLabel;
    }
  }
  // As in LightGBM, extra columns are ignored. Trailing features that training could not use may be omitted.
  for (ColumnSpec& column : mapping.specs) {
    column.feature_index = column.feature_index < num_features ? column.feature_index : ColumnSpec::kUnused;
  }
  const int num_present_features = std::min(std::exchange(mapping.num_features, num_features), num_features);
  if (std::find(is_used.begin() + num_present_features, is_used.end(), true) != is_used.end() ||
      std::max(weight_index, query_index) >= num_present_features) {
    ThrowParseError(layout.path, layout.first_row_line_number, 0,
                    fmt::format("there are {} columns, but the training data has a label and {} features",
                                mapping.specs.size(), num_features));
  }
  CheckLabelColumn(layout.path, label_index, static_cast<int>(mapping.specs.size()));
  mapping.weight_index = weight_index;
  mapping.query_index = query_index;
  SetAllowedValues(&mapping, [&](int feature_index) { return is_used[feature_index]; });
  return mapping;
}

ColumnMapping MapPredictionColumns(const FileLayout& layout, const std::vector<std::string>& feature_names,
                                   const std::vector<bool>& is_used, int label_index, bool check_shape) {
  const int num_features = static_cast<int>(feature_names.size());
  ColumnMapping mapping;
  if (layout.is_libsvm()) {
    mapping.num_features = layout.header_line_number ? num_features : layout.CountLibSvmFeatures();
    mapping.specs = MapLibSvmIndices(layout, feature_names, is_used);
  } else if (layout.header_line_number) {
    mapping = MapPredictionColumnsByName(layout, feature_names, is_used, check_shape);
  } else {
    mapping = MapPredictionColumnsByPosition(layout, feature_names, label_index);
  }
  if (check_shape && mapping.num_features != num_features) {
    ThrowShapeMismatch(layout, mapping.num_features, feature_names.size());
  }
  mapping.requires_label = false;
  SetAllowedValues(&mapping, [&](int feature_index) { return feature_index < num_features && is_used[feature_index]; });
  return mapping;
}

std::string ResolveLabelName(const std::string& path, const std::string& name, const std::vector<std::string>& header) {
  const int column_index = NameIndex(header).FindMatch(name);
  if (column_index != kNotFound) return header[column_index];
  ThrowParseError(path, 0, 0,
                  fmt::format("Could not find label column {}{}", Quote(name),
                              header.empty() ? ". Column names require header=true"
                                             : " in the header " + Quote(Common::Join(header, ","))));
}

void AddColumnNameAliases(const std::vector<std::string>& parameters, const std::vector<std::string>& header,
                          std::unordered_map<std::string, int>* index_by_name) {
  for (const auto& parameter : parameters) {
    if (!Common::StartsWith(parameter, kNamePrefix)) continue;
    const NameIndex name_index(header);
    for (const auto& name : Common::Split(parameter.c_str() + std::strlen(kNamePrefix), ',')) {
      if (const int column_index = name_index.FindMatch(name); column_index != kNotFound) {
        index_by_name->emplace(name, column_index);
      }
    }
  }
}

void CheckLabelColumn(const std::string& path, int label_index, int num_columns) {
  if (label_index >= 0 && label_index < num_columns) return;
  ThrowParseError(path, 0, 0,
                  fmt::format("label_column is {}, but the valid range is 0 to {}", label_index, num_columns - 1));
}

void CheckFeatureOrder(const std::string& path, const std::vector<std::string>& file_feature_names,
                       const std::vector<std::string>& model_feature_names) {
  const NameIndex name_index(model_feature_names);
  for (int i = 0; i < static_cast<int>(file_feature_names.size()); ++i) {
    const int expected_index = name_index.FindMatch(file_feature_names[i]);
    if (expected_index == kNotFound || expected_index == i) continue;
    ThrowParseError(
        path, 0, 0,
        fmt::format("{} has feature index {} in the data but {} in the model. Keep the order of the training file",
                    Quote(file_feature_names[i]), i, expected_index));
  }
}

}  // namespace LightGBM::ema_fs::text
