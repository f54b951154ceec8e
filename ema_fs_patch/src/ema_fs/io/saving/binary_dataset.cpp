#include <ema_fs/io/saving/binary_dataset.h>

#include <ema_fs/io/saving/save_file.h>

#include <filesystem>
#include <fstream>
#include <string_view>

namespace LightGBM::ema_fs {
namespace {

constexpr std::string_view kFooterToken = "______ema_fs_extras_____";

bool ConsumeExpectedString(std::istream* file, std::string_view expected) {
  std::string actual(expected.size(), '\0');
  return file->read(actual.data(), actual.size()) && actual == expected;
}

template <typename T>
uint64_t WriteList(const T* values, uint64_t count, BinaryWriter* writer) {
  return writer->Write(&count, sizeof(count)) + writer->Write(values, count * sizeof(T));
}

uint64_t ReadSize(std::istream* file) {
  uint64_t size = 0;
  file->read(reinterpret_cast<char*>(&size), sizeof(size));
  return size;
}

template <typename T>
std::vector<T> ReadList(std::istream* file, uint64_t max_bytes) {
  const uint64_t count = ReadSize(file);
  if (count > max_bytes / sizeof(T)) file->setstate(std::ios::failbit);
  std::vector<T> values(*file ? count : 0);
  file->read(reinterpret_cast<char*>(values.data()), values.size() * sizeof(T));
  return values;
}

// `values` consists of one or more blocks of `num_rows` elements. Selects `used_row_indices` from each block.
template <typename T>
std::vector<T> SelectRows(std::vector<T> values, size_t num_rows, const std::vector<data_size_t>& used_row_indices) {
  if (used_row_indices.empty()) return values;
  std::vector<T> selected_values;
  for (size_t start = 0; start + num_rows <= values.size(); start += num_rows) {
    for (data_size_t row_index : used_row_indices) selected_values.push_back(values[start + row_index]);
  }
  return selected_values;
}

}  // namespace

void SaveBinaryDataset(const Dataset& data, const std::string& path,
                       const std::function<void(BinaryWriter*)>& write_upstream_data) {
  if (std::filesystem::is_regular_file(path) && std::filesystem::file_size(path) > 0) {
    std::ifstream file(path, std::ios::binary);
    if (!ConsumeExpectedString(&file, "______LightGBM_Binary_File_Token______")) {
      Log::Fatal("%s exists and is not a binary Dataset. Choose another path, or delete it.", path.c_str());
    }
  }
  SaveFile(path, "binary Dataset", [&](BinaryWriter* writer) {
    write_upstream_data(writer);
    const Metadata& metadata = data.metadata();
    if (!metadata.init_score() && !metadata.positions() && data.categories.empty()) return;
    uint64_t size = WriteList(metadata.init_score(), metadata.num_init_score(), writer);
    size += WriteList(metadata.positions(), metadata.positions() ? data.num_data() : 0, writer);
    size += WriteList(data.categories.data(), data.categories.size(), writer);
    writer->Write(&size, sizeof(size));
    writer->Write(kFooterToken.data(), kFooterToken.size());
  });
}

void LoadDatasetExtensions(const std::string& path, data_size_t num_rows,
                           const std::vector<data_size_t>& used_row_indices, Dataset* data) {
  constexpr std::streamoff kFooterBytes = sizeof(uint64_t) + kFooterToken.size();
  std::ifstream file(path, std::ios::binary);
  const std::streamoff footer_offset = file.seekg(-kFooterBytes, std::ios::end).tellg();
  const uint64_t size = std::min<uint64_t>(ReadSize(&file), footer_offset);
  if (!ConsumeExpectedString(&file, kFooterToken)) return;
  file.seekg(footer_offset - size);
  const auto scores = SelectRows(ReadList<double>(&file, size), num_rows, used_row_indices);
  const auto positions = SelectRows(ReadList<data_size_t>(&file, size), num_rows, used_row_indices);
  const auto categories = ReadList<char>(&file, size);
  if (!file) Log::Fatal("Binary file error: the end of %s is corrupt", path.c_str());
  data->categories.assign(categories.begin(), categories.end());
  if (!scores.empty()) data->SetDoubleField("init_score", scores.data(), static_cast<data_size_t>(scores.size()));
  if (!positions.empty()) data->SetIntField("position", positions.data(), static_cast<data_size_t>(positions.size()));
}

}  // namespace LightGBM::ema_fs
