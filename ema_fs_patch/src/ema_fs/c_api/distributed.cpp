// Collective functions for the Python package.
#include <ema_fs/boosting/distributed_metrics.h>
#include <ema_fs/c_api/results.h>
#include <ema_fs/collective/collectives.h>
#include <fmt/format.h>

#include <string>

namespace LightGBM::ema_fs {

// Returns one line "name value" per built-in metric, evaluated over the rows of all ranks. `data_index` is as for
// LGBM_BoosterGetEval, or -1 if this rank has no rows of the dataset.
LIGHTGBM_C_EXPORT int LGBM_EmaFsEvaluateOverRanks(BoosterHandle handle, int data_index, const char** out_lines) {
  return TranslateExceptions([&] {
    std::string lines;
    ReadBooster(handle, [&](const Boosting& model) {
      for (const auto& [name, value] : model.EvaluateOverRanks(data_index)) {
        lines += fmt::format("{} {}\n", name, value);
      }
    });
    *out_lines = StoreThreadLocalString(std::move(lines));
  });
}

// Gathers `line` from all ranks, and returns the lines joined by newlines.
LIGHTGBM_C_EXPORT int LGBM_EmaFsGatherLines(const char* line, const char** out_lines) {
  return TranslateExceptions([&] {
    *out_lines =
        StoreThreadLocalString(Network::num_machines() > 1 ? Common::Join(AllgatherStrings(line), "\n") : line);
  });
}

}  // namespace LightGBM::ema_fs
