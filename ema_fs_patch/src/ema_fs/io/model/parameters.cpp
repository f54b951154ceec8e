#include <ema_fs/io/model/parameters.h>

#include <LightGBM/config.h>
#include <LightGBM/utils/json11.h>
#include <ema_fs/common/number_parser.h>
#include <ema_fs/io/model/text.h>
#include <ema_fs/io/text/lines.h>
#include <fmt/format.h>

#include <cmath>
#include <filesystem>
#include <utility>
#include <vector>

namespace LightGBM::ema_fs {
namespace {

using json11_internal_lightgbm::Json;

std::vector<std::pair<std::string, std::string>> ParseParameterLines(const std::string& lines) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const std::string& line : Common::SplitLines(lines.c_str())) {
    const size_t colon_offset = line.find(": ");
    if (line[0] != '[' || line.back() != ']' || colon_offset == line.npos || colon_offset + 3 == line.size()) continue;
    pairs.emplace_back(line.substr(1, colon_offset - 1), line.substr(colon_offset + 2, line.size() - colon_offset - 3));
  }
  return pairs;
}

// A value that does not conform to `type`, such as "name:town" for categorical_feature, becomes a JSON string.
std::string ConvertValueToJson(const std::string& value, const std::string& type) {
  std::string error;
  if (type == "bool") return value == "1" ? "true" : "false";
  if (type == "vector<string>") return Json(Common::Split(value.c_str(), ',')).dump();
  const std::string json = Common::StartsWith(type, "vector") ? "[" + value + "]" : value;
  if (type != "string") Json::parse(json, &error);
  return type != "string" && error.empty() ? json : Json(value).dump();
}

}  // namespace

std::string ConvertParametersToJson(const std::string& lines) {
  std::vector<std::string> members;
  for (const auto& [name, value] : ParseParameterLines(lines)) {
    if (const auto type = Config::ParameterTypes().find(name); type != Config::ParameterTypes().end()) {
      members.push_back(fmt::format("\"{}\": {}", name, ConvertValueToJson(value, type->second)));
    } else {
      Log::Warning("Ignoring unrecognized parameter '%s' found in model string.", name.c_str());
    }
  }
  return "{" + Common::Join(members, ",") + "}";
}

void InheritModelParameters(std::unordered_map<std::string, std::string>* params) {
  const std::string task = ToLowercase(params->count("task") ? params->at("task") : "train");
  const bool is_refit = Common::StartsWith(task, "refit");
  if (!params->count("input_model") || params->at("input_model").empty()) return;
  if (!is_refit && !Common::StartsWith(task, "train")) return;
  const std::string model_text = text::ReadText(params->at("input_model"), "model file");
  const auto name_value_pairs = ParseParameterLines(std::string(CheckModelText(model_text).trailer));
  const std::unordered_map<std::string, std::string> model_params(name_value_pairs.begin(), name_value_pairs.end());
  for (const char* name : {"forcedsplits_filename", "forcedbins_filename"}) {
    if (!model_params.count(name) || !params->count(name) || params->at(name) != model_params.at(name)) continue;
    if (std::filesystem::exists(model_params.at(name))) continue;
    Log::Warning("Ignoring %s='%s' inherited from input_model: file not found.", name, model_params.at(name).c_str());
    params->erase(name);
  }
  if (!is_refit) return;
  for (const char* name : {"objective",
                           "num_class",
                           "boost_from_average",
                           "learning_rate",
                           "lambda_l1",
                           "lambda_l2",
                           "max_delta_step",
                           "path_smooth",
                           "linear_tree",
                           "linear_lambda",
                           "monotone_constraints",
                           "sigmoid",
                           "alpha",
                           "fair_c",
                           "reg_sqrt",
                           "is_unbalance",
                           "scale_pos_weight",
                           "label_gain",
                           "poisson_max_delta_step",
                           "tweedie_variance_power",
                           "lambdarank_truncation_level",
                           "lambdarank_norm",
                           "num_leaves",
                           "categorical_feature"}) {
    if (!model_params.count(name)) continue;
    const bool is_boolean = Config::ParameterTypes().at(name) == "bool";
    params->emplace(name, is_boolean ? ConvertValueToJson(model_params.at(name), "bool") : model_params.at(name));
  }
}

}  // namespace LightGBM::ema_fs
