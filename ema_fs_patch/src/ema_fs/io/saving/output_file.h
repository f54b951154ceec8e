// Wrappers for the system calls that SaveFile uses.
#ifndef EMA_FS_IO_SAVING_OUTPUT_FILE_H_
#define EMA_FS_IO_SAVING_OUTPUT_FILE_H_

#include <LightGBM/utils/binary_writer.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <system_error>

namespace LightGBM::ema_fs {

struct OpenError : std::system_error {
  using system_error::system_error;
};

// A file descriptor with a write buffer. A failed system call throws std::system_error.
class OutputFile : public BinaryWriter {
 public:
  // `flags` are those of open(2).
  OutputFile(const std::filesystem::path& path, int flags);
  OutputFile(const OutputFile&) = delete;
  virtual ~OutputFile();

  size_t Write(const void* data, size_t num_bytes) override;
  void Flush();
  void Seek(int64_t offset);
  void Resize(int64_t num_bytes);

  // Returns once the content is on the storage device. NFS reports a full quota only here or in Close.
  void Sync();
  void Close();

  // Copies the owner, mode, ACL and extended attributes of `source` to this file. Returns false if that is not
  // permitted.
  bool CopyAttributesFrom(const std::filesystem::path& source);

 private:
  void WriteUnbuffered(const char* data, size_t num_bytes);

  int descriptor_;
  std::string buffer_;
};

// Whether any descriptor of this process refers to the file.
bool IsOpenInProcess(const std::filesystem::path& path);

// Renames `source` to `target` atomically and durably. Returns false if the rename fails, as for a mount point.
bool RenameOver(const std::filesystem::path& source, const std::filesystem::path& target);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_IO_SAVING_OUTPUT_FILE_H_
