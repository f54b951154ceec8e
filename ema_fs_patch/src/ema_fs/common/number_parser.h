// Parses floating-point numbers, with results that are bit-identical to LightGBM's.
#ifndef EMA_FS_COMMON_NUMBER_PARSER_H_
#define EMA_FS_COMMON_NUMBER_PARSER_H_

#include <LightGBM/utils/common.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace LightGBM::ema_fs {

inline bool IsDigit(char c) { return c >= '0' && c <= '9'; }

struct ScannedInteger {
  const char* end;
  int32_t saturated;  // at most INT32_MAX
  uint32_t wrapped;   // modulo 2^32
};

// Parses zero or more decimal digits at `cursor`.
inline ScannedInteger ScanInteger(const char* cursor) {
  int64_t saturated = 0;
  uint32_t wrapped = 0;
  for (; IsDigit(*cursor); ++cursor) {
    saturated = std::min<int64_t>(10 * saturated + (*cursor - '0'), INT32_MAX);
    wrapped = 10 * wrapped + (*cursor - '0');
  }
  return {cursor, static_cast<int32_t>(saturated), wrapped};
}

// Parses a LibSVM feature index. Returns its end, or null if there is none or it is not below INT32_MAX.
inline const char* ScanIndex(const char* cursor, int* index) {
  const ScannedInteger integer = ScanInteger(cursor);
  *index = integer.saturated;
  return integer.end != cursor && integer.saturated < INT32_MAX ? integer.end : nullptr;
}

// Whether `text` is "true" or "false" in any letter case. NumberParser reads these as 1 and 0.
bool IsBooleanLiteral(std::string_view text);

// Returns the end of "NaN" or "NA" in any letter case, or null. This is a fast path for files of mostly missing values.
inline const char* ScanNan(const char* cursor) {
  constexpr char kLowercaseBit = 'a' - 'A';
  if ((cursor[0] | kLowercaseBit) != 'n' || (cursor[1] | kLowercaseBit) != 'a') return nullptr;
  return cursor + 2 + ((cursor[2] | kLowercaseBit) == 'n');
}

// Returns true for 12,5 and 0,125, but not for 1,250, where the comma may be a thousands separator.
bool HasUnambiguousDecimalComma(std::string_view field);

// Common::Atof does not round correctly, and bin boundaries depend on its exact results. This class reproduces them
// with integer arithmetic and lookup tables, and also reports input that is not a number.
class NumberParser {
 public:
  // `is_precise` is the parameter precise_float_parser.
  explicit NumberParser(bool is_precise = false, char decimal_separator = '.');

  // Parses a decimal number at the start of a null-terminated string. Returns its end, or null if the caller must fall
  // back to ParseField.
  [[gnu::always_inline]] const char* ScanNumber(const char* cursor, double* value) const {
    return is_precise_ ? ScanPrecisely(cursor, value) : ScanLikeAtof(cursor, value);
  }

  // Parses an entire trimmed field: a number, infinity, true, false, or a missing value, which yields NaN.
  std::optional<double> ParseField(std::string_view field) const;

  char decimal_separator() const { return decimal_separator_; }

 private:
  static constexpr int kMaxExponent = 308;
  struct PowersOfTen {
    PowersOfTen();
    // Atof computes powers of ten in two ways, which round differently.
    std::array<double, kMaxExponent + 1> fraction_divisors, exponent_factors;
  };
  static const PowersOfTen& GetPowersOfTen();

  static const char* ScanDigits(const char* cursor, double* value) {
    constexpr int kMaxExactDigits = 15;  // a double represents this many digits exactly
    int64_t exact_value = 0;
    for (int i = 0; i < kMaxExactDigits && IsDigit(*cursor); ++i) exact_value = exact_value * 10 + (*cursor++ - '0');
    double rounded_value = static_cast<double>(exact_value);
    while (IsDigit(*cursor)) rounded_value = rounded_value * 10.0 + (*cursor++ - '0');
    *value = rounded_value;
    return cursor;
  }

  const char* ScanPrecisely(const char* cursor, double* value) const;

  [[gnu::always_inline]] const char* ScanLikeAtof(const char* cursor, double* value) const {
    const double sign = 1 - 2 * (*cursor == '-');
    cursor += (*cursor == '-') | (*cursor == '+');
    if (!IsDigit(*cursor) && !(*cursor == decimal_separator_ && IsDigit(cursor[1]))) return nullptr;
    double magnitude;
    cursor = ScanDigits(cursor, &magnitude);
    if (*cursor == decimal_separator_) {
      double fraction;
      const char* first_digit = cursor + 1;
      cursor = ScanDigits(first_digit, &fraction);
      const int num_digits = static_cast<int>(cursor - first_digit);
      magnitude += fraction /
                   (num_digits <= kMaxExponent ? powers_.fraction_divisors[num_digits] : Common::Pow(10.0, num_digits));
    }
    if (*cursor == 'e' || *cursor == 'E') {
      const bool is_negative_exponent = *++cursor == '-';
      cursor += is_negative_exponent | (*cursor == '+');
      if (!IsDigit(*cursor)) return nullptr;
      int exponent = 0;
      while (IsDigit(*cursor)) exponent = std::min(exponent * 10 + (*cursor++ - '0'), kMaxExponent);
      magnitude = is_negative_exponent ? magnitude / powers_.exponent_factors[exponent]
                                       : magnitude * powers_.exponent_factors[exponent];
    }
    *value = sign * magnitude;
    return cursor;
  }

  const PowersOfTen& powers_ = GetPowersOfTen();
  bool is_precise_;
  char decimal_separator_;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_COMMON_NUMBER_PARSER_H_
