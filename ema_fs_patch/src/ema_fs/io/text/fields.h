// Splits a line of a delimited text file into fields, and detects the delimiter.
#ifndef EMA_FS_IO_TEXT_FIELDS_H_
#define EMA_FS_IO_TEXT_FIELDS_H_

#include <string_view>
#include <vector>

namespace LightGBM::ema_fs::text {

struct Field {
  std::string_view value;  // without enclosing quotes and surrounding whitespace
  size_t end;              // offset of the delimiter that follows, or the length of the line
};

Field ParseFirstField(std::string_view line, char delimiter);

std::vector<std::string_view> SplitFields(std::string_view line, char delimiter);

// Returns the number of fields, excluding trailing empty ones.
int CountPopulatedFields(const std::vector<std::string_view>& fields);

// Field counts of a line that is split at `delimiter`.
struct DelimiterStats {
  char delimiter;
  int num_fields;
  int num_non_empty_fields;
  int num_numeric_fields;  // with either a point or a comma as the decimal separator
};

// Selects the delimiter (tab, semicolon, pipe or comma) that maximizes num_numeric_fields, with ties broken by
// num_fields. A line with a single field yields a comma. Punctuation in string fields therefore does not affect the
// result, and decimal commas are not mistaken for delimiters.
DelimiterStats DetectDelimiter(std::string_view line);

// Returns whether `line` contains only whitespace, delimiters and quotes.
bool HasNoValues(std::string_view line);

}  // namespace LightGBM::ema_fs::text

#endif  // EMA_FS_IO_TEXT_FIELDS_H_
