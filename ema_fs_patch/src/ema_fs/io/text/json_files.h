// Reads and validates the JSON files of forcedsplits_filename and forcedbins_filename.
#ifndef EMA_FS_IO_TEXT_JSON_FILES_H_
#define EMA_FS_IO_TEXT_JSON_FILES_H_

#include <LightGBM/utils/json11.h>

#include <climits>
#include <string>

namespace LightGBM::ema_fs::text {

using json11_internal_lightgbm::Json;

// Both functions throw if the file does not match the documented schema. ReadForcedSplits returns null if the file
// defines no split.
Json ReadForcedSplits(const std::string& path, int num_features = INT_MAX);
Json ReadForcedBins(const std::string& path, int num_features);

}  // namespace LightGBM::ema_fs::text

#endif  // EMA_FS_IO_TEXT_JSON_FILES_H_
