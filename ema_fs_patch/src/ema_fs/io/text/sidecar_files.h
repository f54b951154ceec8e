// The sidecar files of a data file (.weight, .query, .init and .position), which are matched to its rows by order.
#ifndef EMA_FS_IO_TEXT_SIDECAR_FILES_H_
#define EMA_FS_IO_TEXT_SIDECAR_FILES_H_

#include <cstdint>
#include <string>
#include <vector>

namespace LightGBM::ema_fs::text {

// Reads a sidecar file for Metadata. Each line is validated and normalized to unquoted, tab-separated values.
class SidecarFileReader {
 public:
  enum ContentType { kWeights, kQuerySizes, kScores, kPositions };

  SidecarFileReader(std::string path, ContentType content_type);

  // Lines() is empty if the file does not exist.
  void ReadAllLines();
  std::vector<std::string>& Lines() { return lines_; }

 private:
  std::string path_;
  ContentType content_type_;
  std::vector<std::string> lines_;
};

// Throws unless the sidecar file `data_path + suffix`, which covers `num_sidecar_rows` rows, matches `num_data_rows`.
// Does nothing if `data_path` is empty, as for a binary Dataset.
void CheckSidecarRowCount(const std::string& data_path, const char* suffix, int64_t num_sidecar_rows,
                          int64_t num_data_rows);

}  // namespace LightGBM::ema_fs::text

#endif  // EMA_FS_IO_TEXT_SIDECAR_FILES_H_
