#include <ema_fs/io/saving/output_file.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>
#include <vector>

#if defined(_WIN32)
#include <windows.h>
#elif defined(__APPLE__)
#include <copyfile.h>
#elif defined(__linux__)
#include <linux/limits.h>
#include <sys/xattr.h>
#endif

namespace LightGBM::ema_fs {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBufferBytes = 1 << 16;
constexpr size_t kMaxWriteBytes = 1 << 30;

#ifdef _WIN32
constexpr int kPlatformFlags = O_BINARY | O_NOINHERIT;
int fsync(int descriptor) { return _commit(descriptor); }
#else
constexpr int kPlatformFlags = O_CLOEXEC;
#endif

// Retries a system call on EINTR, and throws `Error` on any other failure.
template <typename Error = std::system_error, typename Call>
auto CallOrThrow(Call call) {
  for (;;) {
    if (const auto result = call(); result >= 0) return result;
    if (errno != EINTR) throw Error(errno, std::generic_category());
  }
}

#ifdef __linux__
// Linux stores the ACL among the extended attributes. A new file may have inherited one that `source` lacks.
bool CopyExtendedAttributes(const char* source, int descriptor) {
  fremovexattr(descriptor, "system.posix_acl_access");
  std::vector<char> names(XATTR_LIST_MAX), value(XATTR_SIZE_MAX);
  const ssize_t names_size = listxattr(source, names.data(), names.size());
  if (names_size < 0) return errno == ENOTSUP;
  for (ssize_t offset = 0; offset < names_size;) {
    const std::string name = &names[offset];
    offset += name.size() + 1;
    const ssize_t size = getxattr(source, name.c_str(), value.data(), value.size());
    if (size < 0) return false;
    if (fsetxattr(descriptor, name.c_str(), value.data(), size, 0) == 0) continue;
    // A security label may be read-only, but already have the required value.
    std::vector<char> current(size);
    if (fgetxattr(descriptor, name.c_str(), current.data(), size) != size) return false;
    if (!std::equal(current.begin(), current.end(), value.begin())) return false;
  }
  return true;
}
#elif defined(__APPLE__)
bool CopyExtendedAttributes(const char* source, int descriptor) {
  const int source_descriptor = open(source, O_RDONLY | kPlatformFlags);
  const bool is_copied = fcopyfile(source_descriptor, descriptor, nullptr, COPYFILE_ACL | COPYFILE_XATTR) == 0;
  close(source_descriptor);
  return is_copied;
}
#elif !defined(_WIN32)
bool CopyExtendedAttributes(const char*, int) { return false; }
#endif

}  // namespace

OutputFile::OutputFile(const fs::path& path, int flags)
    : descriptor_(CallOrThrow<OpenError>([&] { return open(path.string().c_str(), flags | kPlatformFlags, 0666); })) {}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

size_t OutputFile::Write(const void* data, size_t num_bytes) {
  if (buffer_.size() + num_bytes > kBufferBytes) Flush();
  if (num_bytes > kBufferBytes) {
    WriteUnbuffered(static_cast<const char*>(data), num_bytes);
  } else if (num_bytes > 0) {
    buffer_.append(static_cast<const char*>(data), num_bytes);
  }
  return num_bytes;
}

void OutputFile::WriteUnbuffered(const char* data, size_t num_bytes) {
  for (size_t offset = 0; offset < num_bytes;) {
    offset +=
        CallOrThrow([&] { return write(descriptor_, data + offset, std::min(num_bytes - offset, kMaxWriteBytes)); });
  }
}

void OutputFile::Flush() {
  const std::string pending = std::exchange(buffer_, {});
  WriteUnbuffered(pending.data(), pending.size());
}

void OutputFile::Seek(int64_t offset) {
  Flush();
  CallOrThrow([&] { return lseek(descriptor_, offset, SEEK_SET); });
}

void OutputFile::Resize(int64_t num_bytes) {
  Flush();
  CallOrThrow([&] { return ftruncate(descriptor_, num_bytes); });
}

void OutputFile::Sync() {
  Flush();
  // Pipes, terminals and some FUSE file systems cannot be synchronized.
  const auto is_unsupported = [] { return errno == EINVAL || errno == ENOTSUP || errno == ENOSYS || errno == EBADF; };
  CallOrThrow([&] { return fsync(descriptor_) == 0 || is_unsupported() ? 0 : -1; });
}

void OutputFile::Close() {
  Flush();
  if (close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) {
    throw std::system_error(errno, std::generic_category());
  }
}

#ifdef _WIN32

// ReplaceFile preserves the attributes, and fails while the file is open.
bool OutputFile::CopyAttributesFrom(const fs::path&) { return true; }
bool IsOpenInProcess(const fs::path&) { return false; }

bool RenameOver(const fs::path& source, const fs::path& target) {
  return fs::exists(target) ? ReplaceFileW(target.c_str(), source.c_str(), nullptr, 0, nullptr, nullptr)
                            : MoveFileExW(source.c_str(), target.c_str(), MOVEFILE_WRITE_THROUGH);
}

#else

bool OutputFile::CopyAttributesFrom(const fs::path& source) {
  Flush();
  struct stat expected, actual;
  if (stat(source.c_str(), &expected) != 0 || fstat(descriptor_, &actual) != 0) return false;
  const bool has_owner = expected.st_uid == actual.st_uid && expected.st_gid == actual.st_gid;
  if (!has_owner && fchown(descriptor_, expected.st_uid, expected.st_gid) != 0) return false;
  if (!CopyExtendedAttributes(source.c_str(), descriptor_) || fstat(descriptor_, &actual) != 0) return false;
  return expected.st_mode == actual.st_mode || fchmod(descriptor_, expected.st_mode & 07777) == 0;
}

bool IsOpenInProcess(const fs::path& path) {
  struct stat expected, actual;
  if (stat(path.c_str(), &expected) != 0) return false;
  std::error_code error;
  for (fs::directory_iterator entry("/dev/fd", error), end; entry != end; entry.increment(error)) {
    if (fstat(std::atoi(entry->path().filename().c_str()), &actual) != 0) continue;
    if (actual.st_dev == expected.st_dev && actual.st_ino == expected.st_ino) return true;
  }
  return false;
}

bool RenameOver(const fs::path& source, const fs::path& target) {
  if (rename(source.c_str(), target.c_str()) != 0) return false;
  // The new content is already visible, so a directory that cannot be synchronized is not a failed save.
  if (const int directory = open(target.parent_path().c_str(), O_RDONLY | kPlatformFlags); directory >= 0) {
    fsync(directory);
    close(directory);
  }
  return true;
}

#endif

}  // namespace LightGBM::ema_fs
