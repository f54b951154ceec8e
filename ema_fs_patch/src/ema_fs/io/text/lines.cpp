#include <ema_fs/io/text/lines.h>

#include <LightGBM/utils/common.h>
#include <LightGBM/utils/log.h>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

namespace LightGBM::ema_fs::text {
namespace {

constexpr size_t kBlockBytes = 1 << 18;
constexpr size_t kMaxLineBytes = 1 << 28;

// Splits a sequence of blocks into lines. A line may span several blocks.
class LineSplitter {
 public:
  explicit LineSplitter(const LineVisitor& visit) : visit_(visit) {}

  // Visits each line that ends in `block`. Returns false if the visitor stopped the iteration.
  bool ConsumeBlock(std::string_view block) {
    if (line_number_ == 1 && partial_line_.empty()) RemovePrefix(&block, kByteOrderMark);
    size_t lf_offset = block.find('\n'), cr_offset = block.find('\r'), begin = 0;
    for (size_t end; (end = std::min(lf_offset, cr_offset)) != block.npos; begin = end + 1) {
      const bool completes_crlf = follows_cr_ && end == begin && end == lf_offset && partial_line_.empty();
      follows_cr_ = end == cr_offset;
      (follows_cr_ ? cr_offset : lf_offset) = block.find(block[end], end + 1);
      if (completes_crlf) continue;
      std::string_view line = block.substr(begin, end - begin);
      if (!partial_line_.empty()) line = partial_line_.append(line);
      if (!visit_(line_number_++, line)) return false;
      partial_line_.clear();
    }
    partial_line_.append(block.substr(begin));
    return true;
  }

  void FlushLastLine() {
    if (!partial_line_.empty()) visit_(line_number_, partial_line_);
  }

  bool exceeds_line_limit() const { return partial_line_.size() > kMaxLineBytes; }
  int64_t line_number() const { return line_number_; }

 private:
  const LineVisitor& visit_;
  std::string partial_line_;
  int64_t line_number_ = 1;
  bool follows_cr_ = false;
};

LineVisitor MakeLineAppender(std::string* text) {
  return [text](int64_t, std::string_view line) {
    text->append(line).push_back('\n');
    return true;
  };
}

}  // namespace

void ForEachLine(const std::string& path, const char* file_type, const LineVisitor& visit) {
  const auto close_file = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close_file)> file(std::fopen(path.c_str(), "rb"), close_file);
  const std::unique_ptr<char[]> buffer(new char[kBlockBytes]);
  LineSplitter splitter(visit);
  while (file) {
    const std::string_view block(buffer.get(), std::fread(buffer.get(), 1, kBlockBytes, file.get()));
    if (block.empty()) break;
    const size_t nul_offset = block.find('\0');
    if (!splitter.ConsumeBlock(block.substr(0, nul_offset))) return;
    if (splitter.exceeds_line_limit()) {
      ThrowParseError(path, splitter.line_number(), 0, "the line is longer than the limit of 256 MiB");
    }
    if (nul_offset != block.npos) {
      ThrowParseError(
          path, splitter.line_number(), 0,
          "found a NUL byte, so the file is not UTF-8 text. Save UTF-16 files and workbooks as UTF-8 text, and "
          "decompress compressed files");
    }
  }
  if (!file || std::ferror(file.get())) {
    Log::Fatal("Could not open %s %s: %s", file_type, path.c_str(), strerror(errno));
  }
  splitter.FlushLastLine();
}

std::string ReadText(const std::string& path, const char* file_type) {
  std::string text;
  ForEachLine(path, file_type, MakeLineAppender(&text));
  return text;
}

bool IsNormalized(std::string_view text) {
  return !RemovePrefix(&text, kByteOrderMark) && text.find('\r') == text.npos;
}

std::string NormalizeText(std::string_view text) {
  std::string normalized;
  const LineVisitor append_line = MakeLineAppender(&normalized);
  LineSplitter splitter(append_line);
  splitter.ConsumeBlock(text);
  splitter.FlushLastLine();
  return normalized;
}

void ThrowParseError(const std::string& path, int64_t line_number, int column_number, const std::string& reason) {
  std::string location = path;
  if (line_number > 0) location += fmt::format(", line {}", line_number);
  if (column_number > 0) location += fmt::format(", column {}", column_number);
  Log::Fatal("%s: %s", location.c_str(), reason.c_str());
  std::abort();  // Unreachable: Log::Fatal throws, but is not [[noreturn]].
}

}  // namespace LightGBM::ema_fs::text
