#ifndef EMA_FS_IO_SAVING_SAVE_FILE_H_
#define EMA_FS_IO_SAVING_SAVE_FILE_H_

#include <LightGBM/utils/binary_writer.h>

#include <functional>
#include <mutex>
#include <string>
#include <string_view>

namespace LightGBM::ema_fs {

// Saves the output of `write`, which may be called twice. `file_type`, such as "model file", appears in error messages.
//
// The content is written to a temporary file, synchronized and renamed over `path`, so that readers and crashes see the
// old or the new file. docs/files.md lists the cases in which the file is overwritten in place instead.
void SaveFile(const std::string& path, const char* file_type, const std::function<void(BinaryWriter*)>& write);

// Saves `text` followed by `suffix`.
void SaveModelText(const std::string& path, std::string_view text, std::string_view suffix = {});

// The caller must hold this lock while a model file is open for reading. A concurrent save in this process then does
// not detect that descriptor, and so remains atomic.
[[nodiscard]] std::unique_lock<std::mutex> LockForReading(const std::string& path);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_IO_SAVING_SAVE_FILE_H_
