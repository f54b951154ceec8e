#include <ema_fs/common/number_parser.h>

#include <ema_fs/common/strings.h>

#include <cmath>
#include <cstdlib>
#include <string>

namespace LightGBM::ema_fs {

bool IsBooleanLiteral(std::string_view text) { return ToLowercase(text) == "true" || ToLowercase(text) == "false"; }

bool HasUnambiguousDecimalComma(std::string_view field) {
  const size_t comma_index = field.find(',');
  if (comma_index == field.npos || !NumberParser(false, ',').ParseField(field)) return false;
  const size_t first_digit = field.find_first_not_of("+-");
  return field.size() - comma_index != 4 || comma_index - first_digit > 3 || field[first_digit] == '0';
}

NumberParser::NumberParser(bool is_precise, char decimal_separator)
    : is_precise_(is_precise), decimal_separator_(decimal_separator) {}

NumberParser::PowersOfTen::PowersOfTen() {
  for (int i = 0; i <= kMaxExponent; ++i) {
    fraction_divisors[i] = Common::Pow(10.0, i);
    Common::Atof(("1e" + std::to_string(i)).c_str(), &exponent_factors[i]);
  }
}

const NumberParser::PowersOfTen& NumberParser::GetPowersOfTen() {
  static const PowersOfTen powers;
  return powers;
}

const char* NumberParser::ScanPrecisely(const char* cursor, double* value) const {
  return decimal_separator_ == '.' ? fast_double_parser::parse_number(cursor, value) : nullptr;
}

std::optional<double> NumberParser::ParseField(std::string_view field) const {
  std::string normalized = ToLowercase(field);
  if (Common::StartsWith(normalized, "\u2212")) normalized.replace(0, 3, "-");  // Unicode minus sign
  double value;
  if (const char* end = ScanLikeAtof(normalized.c_str(), &value); end && !*end) {
    if (!is_precise_) return value;
    std::replace(normalized.begin(), normalized.end(), decimal_separator_, '.');
    Common::AtofPrecise(normalized.c_str(), &value);
    return value;
  }
  std::string_view token = normalized;
  if (token == "true" || token == "false") return token == "true";
  const bool is_negative = normalized[0] == '-';
  token.remove_prefix(is_negative || normalized[0] == '+');
  using std::operator""sv;
  for (const auto missing_token : {""sv, "nan"sv, "na"sv, "null"sv, "n/a"sv, "#n/a"sv, "<na>"sv, "none"sv, "missing"sv,
                                   "."sv, "?"sv, "-"sv, "\\n"sv}) {
    if (token == missing_token) return NAN;
  }
  if (token == "inf" || token == "infinity") return (is_negative ? -1 : 1) * (is_precise_ ? HUGE_VAL : 1e308);
  if (is_precise_ && token.substr(0, 2) == "0x") {
    char* end;
    value = std::strtod(normalized.c_str(), &end);
    if (!*end) return value;
  }
  return std::nullopt;
}

}  // namespace LightGBM::ema_fs
