#include <ema_fs/io/text/json_files.h>

#include <LightGBM/utils/common.h>
#include <ema_fs/io/text/lines.h>
#include <fmt/format.h>

#include <algorithm>

namespace LightGBM::ema_fs::text {
namespace {

Json ReadJson(const std::string& path, const char* file_type) {
  std::string error;
  const Json json = Json::parse(ReadText(path, file_type), &error);
  if (!error.empty()) ThrowParseError(path, 0, 0, fmt::format("the {} is not valid JSON: {}", file_type, Quote(error)));
  return json;
}

void CheckFeatureIndex(const std::string& path, const std::string& location, const Json& entry, int num_features) {
  const Json& feature = entry["feature"];
  const double index = feature.number_value();
  if (!feature.is_number() || index < 0 || index != std::floor(index)) {
    ThrowParseError(path, 0, 0, fmt::format("{} requires \"feature\" to be a non-negative integer", location));
  }
  if (index >= num_features) {
    ThrowParseError(
        path, 0, 0,
        fmt::format("{} has feature {}, but the maximum feature index is {}", location, index, num_features - 1));
  }
}

bool IsLeaf(const Json& node) { return node.is_null() || (node.is_object() && node.object_items().empty()); }

void CheckSplit(const std::string& path, const std::string& location, const Json& node, int num_features) {
  if (IsLeaf(node)) return;
  CheckFeatureIndex(path, "the split at " + location, node, num_features);
  if (!node["threshold"].is_number()) {
    ThrowParseError(path, 0, 0, fmt::format("the split at {} requires \"threshold\" to be a number", location));
  }
  for (const auto& [key, child] : node.object_items()) {
    if (key == "left" || key == "right") {
      CheckSplit(path, location + "." + key, child, num_features);
    } else if (child.object_items().count("feature")) {
      ThrowParseError(
          path, 0, 0,
          fmt::format("the split at {} has a child {}. Name it \"left\" or \"right\"", location, Quote(key)));
    }
  }
}

}  // namespace

Json ReadForcedSplits(const std::string& path, int num_features) {
  const Json root = ReadJson(path, "forced splits file");
  CheckSplit(path, "root", root, num_features);
  return IsLeaf(root) ? Json() : root;
}

Json ReadForcedBins(const std::string& path, int num_features) {
  const Json entries = ReadJson(path, "forced bins file");
  if (!entries.is_array()) ThrowParseError(path, 0, 0, "forced bins must be a list with one entry per feature");
  for (size_t i = 0; i < entries.array_items().size(); ++i) {
    const std::string location = fmt::format("entry {}", i + 1);
    CheckFeatureIndex(path, location, entries[i], num_features);
    const Json& bounds = entries[i]["bin_upper_bound"];
    if (!bounds.is_array() || !std::all_of(bounds.array_items().begin(), bounds.array_items().end(),
                                           [](const Json& bound) { return bound.is_number(); })) {
      ThrowParseError(path, 0, 0, location + " requires \"bin_upper_bound\" to be a list of numbers");
    }
  }
  return entries;
}

}  // namespace LightGBM::ema_fs::text
