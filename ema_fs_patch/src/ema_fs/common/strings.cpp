#include <ema_fs/common/strings.h>

#include <fmt/format.h>

#include <algorithm>

namespace LightGBM::ema_fs {
namespace {

constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

bool RemoveSuffix(std::string_view* text, std::string_view suffix) {
  if (text->size() < suffix.size() || text->substr(text->size() - suffix.size()) != suffix) return false;
  text->remove_suffix(suffix.size());
  return true;
}

bool IsSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

}  // namespace

bool RemovePrefix(std::string_view* text, std::string_view prefix) {
  if (text->substr(0, prefix.size()) != prefix) return false;
  text->remove_prefix(prefix.size());
  return true;
}

std::string_view Trim(std::string_view text) {
  do {
    while (!text.empty() && IsSpace(text.front())) text.remove_prefix(1);
    while (!text.empty() && IsSpace(text.back())) text.remove_suffix(1);
  } while (RemovePrefix(&text, kNoBreakSpace) || RemoveSuffix(&text, kNoBreakSpace) ||
           RemovePrefix(&text, kByteOrderMark));
  return text;
}

std::string ToLowercase(std::string_view text) {
  std::string lowercase(text);
  for (char& c : lowercase) c = c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
  return lowercase;
}

std::string Quote(std::string_view text) {
  constexpr size_t kMaxLength = 60;
  return fmt::format("{:?}{}", text.substr(0, kMaxLength), text.size() > kMaxLength ? "..." : "");
}

std::string NormalizeFeatureName(std::string_view name) {
  std::string normalized(name);
  std::replace(normalized.begin(), normalized.end(), ' ', '_');
  return normalized;
}

}  // namespace LightGBM::ema_fs
