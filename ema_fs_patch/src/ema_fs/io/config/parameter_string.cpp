#include <ema_fs/io/config/parameter_string.h>

#include <algorithm>
#include <string_view>

namespace LightGBM::ema_fs {
namespace {

constexpr std::string_view kWhitespace = " \t\n\r";

size_t FindTokenEnd(std::string_view text) {
  const size_t end = std::min(text.find_first_of(kWhitespace), text.size()), equals_offset = text.find('=');
  if (equals_offset >= end - 1 || (text[equals_offset + 1] != '"' && text[equals_offset + 1] != '\'')) return end;
  for (size_t close_quote = equals_offset + 2;
       (close_quote = text.find(text[equals_offset + 1], close_quote)) != text.npos; ++close_quote) {
    if (close_quote + 1 == text.size() || kWhitespace.find(text[close_quote + 1]) != text.npos) return close_quote + 1;
  }
  return end;
}

bool IsItemContinuation(const std::string& item, std::string_view token) {
  const size_t equals_offset = item.find('=');
  if (equals_offset == item.npos) return token.front() == '=';
  if (token.find('=') != token.npos) return false;
  return equals_offset + 1 == item.size() || item.back() == ',' || token.front() == ',' ||
         std::count(item.begin(), item.end(), '[') > std::count(item.begin(), item.end(), ']');
}

}  // namespace

std::vector<std::string> SplitParameterString(const char* parameters) {
  std::vector<std::string> items;
  std::string_view text = parameters ? parameters : "";
  for (size_t start; (start = text.find_first_not_of(kWhitespace)) != text.npos;) {
    text.remove_prefix(start);
    const std::string_view token = text.substr(0, FindTokenEnd(text));
    text.remove_prefix(token.size());
    if (!items.empty() && IsItemContinuation(items.back(), token)) {
      items.back().append(" ").append(token);
    } else {
      items.emplace_back(token);
    }
  }
  return items;
}

}  // namespace LightGBM::ema_fs
