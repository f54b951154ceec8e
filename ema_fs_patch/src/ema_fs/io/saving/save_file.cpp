#include <ema_fs/io/saving/save_file.h>

#include <LightGBM/utils/log.h>
#include <ema_fs/io/saving/output_file.h>
#include <fcntl.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <mutex>
#include <optional>
#include <random>
#include <sstream>
#include <system_error>
#include <vector>

#ifndef _WIN32
#include <pthread.h>
#endif

namespace LightGBM::ema_fs {
namespace {

namespace fs = std::filesystem;
using ContentWriter = std::function<void(BinaryWriter*)>;

// Loading a model or a binary Dataset fails while this many leading bytes are zero.
constexpr int64_t kHeaderBytes = 64;
constexpr int kMaxSymlinkDepth = 40;

// Locked while this library has a model file open for reading, and while it enumerates open descriptors.
std::mutex descriptor_mutex;
#ifndef _WIN32
void UnlockDescriptorMutex() { descriptor_mutex.unlock(); }
const int kForkHandlers = pthread_atfork([] { descriptor_mutex.lock(); }, UnlockDescriptorMutex, UnlockDescriptorMutex);
#endif

// The last symbolic link of the chain may be dangling.
fs::path FollowSymlinks(fs::path path) {
  path = "." / path;
  for (int depth = 0; depth < kMaxSymlinkDepth && fs::is_symlink(path); ++depth) {
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

// Stores the new content until it replaces the target. It uses a file in a private subdirectory of the target's
// directory, so that the file inherits the same attributes as a new target would. If that subdirectory cannot be
// created, the content is buffered in memory.
class StagedContent : public BinaryWriter {
 public:
  explicit StagedContent(const fs::path& target) {
    memory_.exceptions(std::ios::badbit);
    const fs::path directory = target.parent_path() / (".saving-" + std::to_string(std::random_device()()));
    std::error_code error;
    const bool is_created = fs::create_directory(directory, error);
    if (error == std::errc::no_space_on_device) throw std::system_error(error);
    if (!is_created) return;
    directory_.path = directory;
    fs::permissions(directory, fs::perms::group_all | fs::perms::others_all, fs::perm_options::remove, error);
    file_.emplace(path_ = directory / target.filename(), O_WRONLY | O_CREAT | O_EXCL);
  }

  size_t Write(const void* data, size_t num_bytes) override {
    size_ += num_bytes;
    if (file_) return file_->Write(data, num_bytes);
    memory_.write(static_cast<const char*>(data), num_bytes);
    return num_bytes;
  }

  int64_t size() const { return size_; }
  const fs::path& path() const { return path_; }
  bool CopyAttributesFrom(const fs::path& source) { return file_ && file_->CopyAttributesFrom(source); }
  bool RenameTo(const fs::path& target) const { return file_ && RenameOver(path_, target); }
  void KeepOnDisk() { directory_.path.clear(); }

  void Flush() { file_->Flush(); }

  void SyncAndClose() {
    if (!file_) return;
    file_->Sync();
    file_->Close();
  }

  // Copies the bytes [begin, end) to the current offset of `output`.
  void CopyTo(OutputFile* output, int64_t begin, int64_t end) {
    std::ifstream file(path_, std::ios::binary);
    std::istream& input = file_ ? static_cast<std::istream&>(file) : memory_;
    std::vector<char> block(1 << 20);
    for (input.seekg(begin); begin < end; begin += input.gcount()) {
      if (!input.read(block.data(), std::min<int64_t>(block.size(), end - begin))) {
        throw std::system_error(std::make_error_code(std::errc::io_error));
      }
      output->Write(block.data(), input.gcount());
    }
  }

 private:
  struct TemporaryDirectory {
    ~TemporaryDirectory() {
      std::error_code ignored;
      if (!path.empty()) fs::remove_all(path, ignored);
    }
    fs::path path;
  } directory_;
  fs::path path_;
  std::optional<OutputFile> file_;
  std::stringstream memory_;
  int64_t size_ = 0;
};

void WriteSequentially(const fs::path& path, int flags, const ContentWriter& write) {
  OutputFile file(path, O_WRONLY | flags);
  write(&file);
  file.Sync();
  file.Close();
}

// The header is zeroed first and written last, so that a mixture of old and new content never loads. The file is
// extended before its content is overwritten, so that a full disk leaves the old content intact.
void OverwriteInPlace(const fs::path& path, StagedContent* content) {
  const int64_t old_size = fs::file_size(path), header_size = std::min({kHeaderBytes, old_size, content->size()});
  const int64_t overlap_size = std::min(old_size, content->size());
  std::string old_header(header_size, '\0');
  std::ifstream(path, std::ios::binary).read(old_header.data(), header_size);
  OutputFile file(path, O_WRONLY);
  try {
    file.Write(std::string(header_size, '\0').data(), header_size);
    file.Seek(overlap_size);
    content->CopyTo(&file, overlap_size, content->size());
    file.Sync();
  } catch (...) {
    file.Resize(old_size);
    file.Seek(0);
    file.Write(old_header.data(), header_size);
    file.Close();
    throw;
  }
  try {
    file.Seek(header_size);
    content->CopyTo(&file, header_size, overlap_size);
    file.Resize(content->size());
    file.Sync();
    file.Seek(0);
    content->CopyTo(&file, 0, header_size);
    file.Sync();
    file.Close();
  } catch (const std::system_error& error) {
    if (content->path().empty()) throw;
    content->KeepOnDisk();
    Log::Fatal("Cannot overwrite %s: %s. Its new content is in %s", path.string().c_str(),
               error.code().message().c_str(), content->path().string().c_str());
  }
}

void ReplaceRegularFile(const fs::path& path, const ContentWriter& write) {
  // A rename would ignore the file's write permission.
  if (const std::lock_guard lock(descriptor_mutex); true) OutputFile(path, O_WRONLY).Close();
  const fs::path target = FollowSymlinks(path);
  StagedContent content(target);
  write(&content);
  const bool has_attributes = content.CopyAttributesFrom(path);
  content.SyncAndClose();
  std::unique_lock lock(descriptor_mutex);
  const bool can_rename = has_attributes && fs::hard_link_count(path) == 1 && !IsOpenInProcess(path);
  if (can_rename) lock.unlock();
  if (can_rename && content.RenameTo(target)) return;
  if (!lock) lock.lock();
  OverwriteInPlace(path, &content);
}

// Returns false if the content cannot be staged, synchronized or renamed on this file system.
bool CreateByRename(const fs::path& target, const ContentWriter& write) {
  StagedContent content(target);
  if (content.path().empty()) return false;
  write(&content);
  content.Flush();
  try {
    content.SyncAndClose();
  } catch (const std::system_error&) {
    return false;
  }
  return content.RenameTo(target);
}

}  // namespace

void SaveFile(const std::string& path, const char* file_type, const ContentWriter& write) {
  try {
    std::error_code error;
    if (fs::equivalent(path, "/dev/stdout", error) || fs::equivalent(path, "/dev/stderr", error)) {
      // Standard output may be a log file, which is appended to.
      std::fflush(nullptr);
      WriteSequentially(path, O_APPEND, write);
      std::fseek(stdout, 0, SEEK_END);
    } else if (fs::is_regular_file(path, error)) {
      ReplaceRegularFile(path, write);
    } else if (fs::exists(path, error)) {
      WriteSequentially(path, 0, write);
    } else if (!CreateByRename(FollowSymlinks(path), write)) {
      // There is no old content to protect. The direct write reports an error that persists.
      WriteSequentially(path, O_CREAT | O_TRUNC, write);
    }
  } catch (const OpenError& error) {
    Log::Fatal("The %s %s is not available for writes: %s", file_type, path.c_str(), error.code().message().c_str());
  } catch (const std::system_error& error) {
    Log::Fatal("Cannot write %s %s: %s", file_type, path.c_str(), error.code().message().c_str());
  }
}

void SaveModelText(const std::string& path, std::string_view text, std::string_view suffix) {
  SaveFile(path, "model file", [&](BinaryWriter* writer) {
    writer->Write(text.data(), text.size());
    writer->Write(suffix.data(), suffix.size());
  });
}

std::unique_lock<std::mutex> LockForReading(const std::string& path) {
  std::error_code error;
  return fs::is_regular_file(path, error) ? std::unique_lock(descriptor_mutex) : std::unique_lock<std::mutex>();
}

}  // namespace LightGBM::ema_fs
