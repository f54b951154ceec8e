// Validates a model string before it reaches LightGBM's parser, which does not check counts or indices.
#ifndef EMA_FS_IO_MODEL_TEXT_H_
#define EMA_FS_IO_MODEL_TEXT_H_

#include <string_view>
#include <vector>

namespace LightGBM::ema_fs {

struct ModelText {
  std::vector<std::string_view> trees;  // each starts at the line after "Tree="
  std::string_view trailer;             // everything after the last tree
  std::string_view categories;          // the JSON value of the pandas_categorical line, if present
};

// `text` must have LF line endings. Throws if the model is truncated or unsafe to use. The message states the location.
ModelText CheckModelText(std::string_view text);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_IO_MODEL_TEXT_H_
