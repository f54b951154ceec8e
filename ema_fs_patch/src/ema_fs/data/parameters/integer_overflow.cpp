#include <ema_fs/data/parameters/integer_overflow.h>

#include <LightGBM/config.h>
#include <ema_fs/common/number_parser.h>

#include <algorithm>
#include <climits>

namespace LightGBM::ema_fs {
namespace {

bool IsIntegerParameter(const std::string& parameter, const std::string& value) {
  if (Common::StartsWith(parameter, "ema_fs") || Common::StartsWith(value, "name:")) return false;
  const auto type = Config::ParameterTypes().find(parameter);
  return type != Config::ParameterTypes().end() &&
         (type->second == "int" || type->second.find("<int>") != std::string::npos ||
          parameter.find("_column") != std::string::npos);
}

}  // namespace

std::string ClampIntegers(const std::string& parameter, const std::string& value) {
  if (value.size() < 10 || !IsIntegerParameter(parameter, value)) return value;
  const bool is_seed = parameter.find("seed") != std::string::npos;
  std::string result;
  for (const char* cursor = value.c_str(); *cursor;) {
    const bool has_sign = (*cursor == '-' || *cursor == '+') && is_seed;
    if (!IsDigit(cursor[has_sign])) {
      result += *cursor++;
      continue;
    }
    const ScannedInteger integer = ScanInteger(cursor + has_sign);
    const auto wrapped = static_cast<int32_t>(*cursor == '-' ? -integer.wrapped : integer.wrapped);
    result += std::to_string(is_seed ? wrapped : integer.saturated);
    cursor = integer.end;
  }
  return result;
}

}  // namespace LightGBM::ema_fs
