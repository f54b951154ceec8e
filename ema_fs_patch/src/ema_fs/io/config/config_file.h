// Parses the command-line arguments and the config file of the `lightgbm` executable.
#ifndef EMA_FS_IO_CONFIG_CONFIG_FILE_H_
#define EMA_FS_IO_CONFIG_CONFIG_FILE_H_

#include <string>
#include <unordered_map>
#include <vector>

namespace LightGBM::ema_fs::text {

// Returns the parameters, keyed by canonical name. A command-line argument overrides the config file, even if they use
// different aliases.
std::unordered_map<std::string, std::string> ReadParameters(int argc, char** argv);

}  // namespace LightGBM::ema_fs::text

#endif  // EMA_FS_IO_CONFIG_CONFIG_FILE_H_
