// Extensions to LightGBM's binary Dataset format: initial scores, positions and the categories of a DataFrame.
//
// They are written only if at least one is present, after the last byte that upstream LightGBM reads. Each is a 64-bit
// element count followed by the elements. The footer is the total byte size of the three (64 bits) and a token.
#ifndef EMA_FS_IO_SAVING_BINARY_DATASET_H_
#define EMA_FS_IO_SAVING_BINARY_DATASET_H_

#include <LightGBM/dataset.h>

#include <functional>
#include <string>
#include <vector>

namespace LightGBM::ema_fs {

// Saves the output of `write_upstream_data`, followed by the extensions. Throws if `path` is a non-empty file that is
// not a binary Dataset.
void SaveBinaryDataset(const Dataset& data, const std::string& path,
                       const std::function<void(BinaryWriter*)>& write_upstream_data);

// Loads the extensions into `data`, which contains the rows `used_row_indices` of the file's `num_rows`, or all rows if
// `used_row_indices` is empty.
void LoadDatasetExtensions(const std::string& path, data_size_t num_rows,
                           const std::vector<data_size_t>& used_row_indices, Dataset* data);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_IO_SAVING_BINARY_DATASET_H_
