#include <ema_fs/io/model/text.h>

#include <LightGBM/utils/log.h>
#include <ema_fs/common/execution_context.h>
#include <ema_fs/common/number_parser.h>
#include <ema_fs/io/text/lines.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <map>
#include <numeric>
#include <string>

namespace LightGBM::ema_fs {
namespace {

using std::string_view;
constexpr size_t kNotFound = string_view::npos;
constexpr int kMaxNumClasses = 1 << 20;

[[noreturn]] void ThrowInvalidModel(const std::string& reason) {
  text::ThrowParseError("The model is truncated or corrupt", 0, 0, reason);
}

// Removes the prefix of `text` up to and including the first `separator`, and returns it without the separator.
string_view ConsumeToken(string_view* text, char separator) {
  const string_view part = text->substr(0, text->find(separator));
  text->remove_prefix(std::min(part.size() + 1, text->size()));
  return part;
}

std::vector<string_view> SplitTokens(string_view text, char separator = ' ') {
  std::vector<string_view> tokens;
  while (!text.empty()) {
    if (const string_view token = ConsumeToken(&text, separator); !token.empty()) tokens.push_back(token);
  }
  return tokens;
}

size_t CountTokens(string_view text) {
  uint32_t count = !text.empty() && text[0] != ' ';
  for (size_t i = 1; i < text.size(); ++i) count += (text[i] != ' ') * (text[i - 1] == ' ');
  return count;
}

// The "key=value" lines of the header or of one tree. The accessors throw if an entry is missing or invalid.
class Section {
 public:
  Section(string_view lines, std::string name) : name_(std::move(name)) {
    for (string_view line : SplitTokens(lines, '\n')) {
      const string_view key = ConsumeToken(&line, '=');
      values_[key] = line;
    }
  }

  bool HasKey(string_view key) const { return values_.count(key); }
  string_view GetString(string_view key) const {
    return HasKey(key) ? values_.at(key) : ThrowInvalidEntry(key, "is missing");
  }

  int64_t ParseInt(string_view key, string_view token, int64_t min_value, int64_t max_value) const {
    int64_t value = 0;
    const auto [end, error] = std::from_chars(token.data(), token.data() + token.size(), value);
    if (error != std::errc() || end != token.data() + token.size() || value < min_value || value > max_value) {
      ThrowInvalidEntry(
          key, fmt::format("has {}, which is not an integer from {} to {}", Quote(token), min_value, max_value));
    }
    return value;
  }

  int64_t GetInt(string_view key, int64_t min_value, int64_t max_value) const {
    return GetInts(key, 1, min_value, max_value)[0];
  }

  string_view GetList(string_view key, size_t count) const {
    const string_view list = GetString(key);
    if (CountTokens(list) != count) {
      ThrowInvalidEntry(key, fmt::format("has {} values, expected {}", CountTokens(list), count));
    }
    return list;
  }

  std::vector<int64_t> GetInts(string_view key, size_t count, int64_t min_value, int64_t max_value) const {
    const string_view list = GetList(key, count);
    std::vector<int64_t> values(count);
    const char *cursor = list.data(), *end = cursor + list.size();
    for (int64_t& value : values) {
      while (*cursor == ' ') ++cursor;
      const char* start = cursor;
      while (cursor != end && *cursor != ' ') ++cursor;
      value = ParseInt(key, {start, static_cast<size_t>(cursor - start)}, min_value, max_value);
    }
    return values;
  }

  [[noreturn]] string_view ThrowInvalidEntry(string_view key, const std::string& reason) const {
    ThrowInvalidModel(fmt::format("in {}, {} {}", name_, key, reason));
  }

 private:
  std::string name_;
  std::map<string_view, string_view> values_;
};

// Every node except the root must have exactly one parent and be reachable from the root.
void CheckTreeStructure(const Section& tree, int64_t num_leaves) {
  const std::vector<int64_t> child_arrays[] = {
      tree.GetInts("left_child", num_leaves - 1, -num_leaves, num_leaves - 2),
      tree.GetInts("right_child", num_leaves - 1, -num_leaves, num_leaves - 2)};
  std::vector<bool> is_visited(2 * num_leaves);
  is_visited[num_leaves] = true;
  std::vector<int64_t> queue(num_leaves > 1);
  for (size_t i = 0; i < queue.size(); ++i) {
    for (const auto& children : child_arrays) {
      const int64_t child = children[queue[i]];
      if (is_visited[num_leaves + child]) tree.ThrowInvalidEntry("a node", "has two parents");
      is_visited[num_leaves + child] = true;
      if (child >= 0) queue.push_back(child);
    }
  }
  if (static_cast<int64_t>(queue.size()) != num_leaves - 1) {
    tree.ThrowInvalidEntry("a node", "is unreachable from the root");
  }
}

void CheckCategoricalSplits(const Section& tree, int64_t num_internal_nodes) {
  const int64_t num_category_sets = tree.GetInt("num_cat", 0, num_internal_nodes);
  if (num_category_sets > 0) {
    const auto boundaries = tree.GetInts("cat_boundaries", num_category_sets + 1, 0, INT_MAX);
    if (!std::is_sorted(boundaries.begin(), boundaries.end())) {
      tree.ThrowInvalidEntry("cat_boundaries", "must be in ascending order");
    }
    tree.GetInts("cat_threshold", boundaries.back(), 0, UINT_MAX);
  }
  const string_view list = tree.GetList("threshold", num_internal_nodes);
  if (!tree.HasKey("decision_type")) return;
  const auto decision_types = tree.GetInts("decision_type", num_internal_nodes, 0, 11);
  if (std::none_of(decision_types.begin(), decision_types.end(), [](int64_t type) { return type & 1; })) return;
  const auto thresholds = SplitTokens(list);
  for (int64_t node_index = 0; node_index < num_internal_nodes; ++node_index) {
    // Model converters write the index of a category set as a float.
    string_view threshold = thresholds[node_index];
    if (threshold.size() > 2 && threshold.substr(threshold.size() - 2) == ".0") threshold.remove_suffix(2);
    if (decision_types[node_index] & 1) tree.ParseInt("threshold", threshold, 0, num_category_sets - 1);
  }
}

void CheckTree(string_view lines, int tree_index, int64_t max_feature_index) {
  // LightGBM reads at most this many lines, up to a blank line, and scans for "=" and the newline without bounds
  // checks.
  constexpr size_t kMaxLinesPerTree = 22;
  const size_t blank_line_offset = lines.find("\n\n");
  const Section tree(lines.substr(0, blank_line_offset), fmt::format("tree {}", tree_index));
  if (blank_line_offset == kNotFound || lines[0] == '\n') {
    tree.ThrowInvalidEntry("the blank line at its end", "is missing or misplaced");
  }
  const auto entry_lines = SplitTokens(lines.substr(0, blank_line_offset), '\n');
  if (entry_lines.size() > kMaxLinesPerTree) {
    tree.ThrowInvalidEntry("the line count", fmt::format("exceeds {}", kMaxLinesPerTree));
  }
  for (string_view line : entry_lines) {
    if (line.find('=') == kNotFound) tree.ThrowInvalidEntry(Quote(line), "is not of the form key=value");
  }

  const int64_t num_leaves = tree.GetInt("num_leaves", 1, INT_MAX / 2), num_internal_nodes = num_leaves - 1;
  const bool is_linear = tree.HasKey("is_linear") && tree.GetInt("is_linear", 0, 1);
  tree.GetList("leaf_value", num_leaves);
  // Some releases write an empty leaf_count for a single-leaf tree.
  if (tree.HasKey("leaf_count") && (num_internal_nodes > 0 || !tree.GetString("leaf_count").empty())) {
    tree.GetInts("leaf_count", num_leaves, 0, INT_MAX);
  }
  if (num_internal_nodes == 0 && !is_linear) return static_cast<void>(tree.GetInt("num_cat", 0, 0));
  CheckTreeStructure(tree, num_leaves);
  CheckCategoricalSplits(tree, num_internal_nodes);
  tree.GetInts("split_feature", num_internal_nodes, 0, max_feature_index);
  if (tree.HasKey("internal_count")) tree.GetInts("internal_count", num_internal_nodes, 0, INT_MAX);
  for (const char* key : {"split_gain", "internal_value", "internal_weight"}) {
    if (tree.HasKey(key)) tree.GetList(key, num_internal_nodes);
  }
  if (!is_linear || !tree.HasKey("num_features")) return;
  const auto feature_counts = tree.GetInts("num_features", num_leaves, 0, max_feature_index + 1);
  const int64_t num_coefficients = std::accumulate(feature_counts.begin(), feature_counts.end(), int64_t{0});
  tree.GetInts("leaf_features", num_coefficients, 0, max_feature_index);
  tree.GetList("leaf_coeff", num_coefficients);
}

void CheckFeatureInfos(const Section& header, size_t count) {
  for (string_view info : SplitTokens(header.GetList("feature_infos", count))) {
    const auto parts = SplitTokens(info, ':');
    if (info[0] == '[' ? parts.size() != 2 || info.back() != ']' : parts.empty()) {
      header.ThrowInvalidEntry("feature_infos", fmt::format("has {}, which is not a valid range", Quote(info)));
    }
    if (info[0] == '[' || info == "none") continue;
    for (string_view category : parts) header.ParseInt("feature_infos", category, -1, INT_MAX);
  }
}

// Returns the number of trees per iteration.
int64_t CheckNumClasses(const Section& header) {
  const int64_t num_classes = header.GetInt("num_class", 1, kMaxNumClasses);
  if (header.HasKey("objective")) {
    const auto tokens = SplitTokens(header.GetString("objective"));
    if (tokens.empty()) header.ThrowInvalidEntry("objective", "is empty");
    for (string_view token : tokens) {
      if (ConsumeToken(&token, ':') == "num_class") header.ParseInt("objective", token, num_classes, num_classes);
    }
  }
  return header.HasKey("num_tree_per_iteration") ? header.GetInt("num_tree_per_iteration", num_classes, num_classes)
                                                 : num_classes;
}

// The format has no checksum, so only tree_sizes can detect a file that mixes the content of two models.
void CheckTreeSizes(const Section& header, const std::vector<size_t>& actual_sizes) {
  const size_t num_listed = CountTokens(header.GetString("tree_sizes"));
  if (num_listed != actual_sizes.size()) {
    ThrowInvalidModel(fmt::format("it has {} trees, but tree_sizes lists {}", actual_sizes.size(), num_listed));
  }
  const auto listed_sizes = header.GetInts("tree_sizes", num_listed, 0, INT64_MAX);
  for (size_t tree_index = 0; tree_index < num_listed; ++tree_index) {
    if (static_cast<size_t>(listed_sizes[tree_index]) == actual_sizes[tree_index]) continue;
    ThrowInvalidModel(
        fmt::format("tree {} has {} bytes, but tree_sizes lists {}. If you edited the trees, delete that line",
                    tree_index, actual_sizes[tree_index], listed_sizes[tree_index]));
  }
}

string_view CheckTrailer(string_view trailer) {
  constexpr string_view kCategoriesKey = "pandas_categorical:";
  for (const std::string section_name : {"parameters", "parser"}) {
    if (trailer.find("\n" + section_name + ":\n") != kNotFound &&
        trailer.find("\nend of " + section_name) == kNotFound) {
      ThrowInvalidModel(fmt::format("it has no line \"end of {}\"", section_name));
    }
  }
  trailer = Trim(trailer);
  const string_view last_line = trailer.substr(trailer.rfind('\n') + 1);
  if (last_line.empty() || last_line.substr(0, kCategoriesKey.size()) != kCategoriesKey.substr(0, last_line.size())) {
    return {};
  }
  const string_view json = last_line.substr(std::min(kCategoriesKey.size(), last_line.size()));
  if (json != "null" && json != "[]" && (json.size() < 2 || json.substr(json.size() - 2) != "]]")) {
    ThrowInvalidModel("its last line, pandas_categorical, is incomplete");
  }
  return json;
}

}  // namespace

ModelText CheckModelText(string_view text) {
  constexpr string_view kTreePrefix = "\nTree=";
  const size_t end_of_trees = text.find("\nend of trees");
  const Section header(text.substr(0, std::min(text.find(kTreePrefix), end_of_trees)), "the header");
  // Before release 2.2, the feature importances directly follow the trees.
  const size_t end = end_of_trees != kNotFound ? end_of_trees : text.find("\nfeature importances:");
  if (end == kNotFound) {
    ThrowInvalidModel(header.HasKey("num_class") ? "it has no line \"end of trees\""
                                                 : "it does not start with a LightGBM model header");
  }

  ModelText model{{}, text.substr(end), CheckTrailer(text.substr(end))};
  text = text.substr(0, end + 1);
  std::vector<size_t> tree_sizes;
  for (size_t start = text.find(kTreePrefix), next; start != kNotFound; start = next) {
    next = text.find(kTreePrefix, start + 1);
    string_view tree = text.substr(start + 1, next == kNotFound ? kNotFound : next - start);
    tree_sizes.push_back(tree.size());
    ConsumeToken(&tree, '\n');
    model.trees.push_back(tree);
  }
  const int num_trees = static_cast<int>(model.trees.size());
  if (num_trees % CheckNumClasses(header) != 0) {
    ThrowInvalidModel("the tree count is not a multiple of num_tree_per_iteration");
  }
  const int64_t max_feature_index = header.GetInt("max_feature_idx", 0, INT_MAX - 1);
  header.GetInt("label_index", -1, INT_MAX);
  CheckFeatureInfos(header, max_feature_index + 1);
  if (header.HasKey("monotone_constraints")) {
    header.GetInts("monotone_constraints", max_feature_index + 1, INT8_MIN, INT8_MAX);
  }
  const auto execution = ExecutionContext::FromProcessSettings();
  execution.ParallelFor(num_trees, execution.GetNumThreadsForCost(text.size()),
                        [&](int i, int) { CheckTree(model.trees[i], i, max_feature_index); });
  if (header.HasKey("tree_sizes")) CheckTreeSizes(header, tree_sizes);
  return model;
}

}  // namespace LightGBM::ema_fs
