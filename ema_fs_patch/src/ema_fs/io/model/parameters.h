// The "parameters" section of a model file.
#ifndef EMA_FS_IO_MODEL_PARAMETERS_H_
#define EMA_FS_IO_MODEL_PARAMETERS_H_

#include <string>
#include <unordered_map>

namespace LightGBM::ema_fs {

// Converts lines of the form "[name: value]" to a JSON object. Empty values and unknown names are omitted.
std::string ConvertParametersToJson(const std::string& lines);

// Updates the command-line `params` from their input_model. With task=refit, unset parameters that affect leaf values
// are copied from the model. With task=refit or task=train, forcedsplits_filename and forcedbins_filename are removed
// if they equal the model's value and the file no longer exists.
void InheritModelParameters(std::unordered_map<std::string, std::string>* params);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_IO_MODEL_PARAMETERS_H_
