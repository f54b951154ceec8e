// The public functions of ema_fs/c_api.h.
#include <ema_fs/c_api/results.h>
#include <ema_fs/screening/report.h>

#include <ema_fs/c_api.h>
#include <vector>

namespace LightGBM::ema_fs {

LIGHTGBM_C_EXPORT int LGBM_BoosterGetEmaFsState(BoosterHandle handle, int class_id, int buffer_len, int* out_len,
                                                int* out_num_trees, int8_t* out_selected, double* out_scores) {
  return TranslateExceptions([&] {
    ReadBooster(handle, [&](const Boosting& model) {
      CopyScreeningState(model, class_id, buffer_len, out_len, out_num_trees, out_selected, out_scores);
    });
  });
}

LIGHTGBM_C_EXPORT int LGBM_BoosterGetEmaFsDraw(BoosterHandle handle, int class_id, int buffer_len, int8_t* out_drawn,
                                               int8_t* out_coarse) {
  return TranslateExceptions([&] {
    ReadBooster(handle,
                [&](const Boosting& model) { CopySamplingState(model, class_id, buffer_len, out_drawn, out_coarse); });
  });
}

LIGHTGBM_C_EXPORT int LGBM_BoosterLogEmaFsSummary(const BoosterHandle* handles, int num_handles) {
  return TranslateExceptions([&] {
    std::vector<const Boosting*> boosters;
    for (int i = 0; i < num_handles; ++i) {
      ReadBooster(handles[i], [&](const Boosting& model) { boosters.push_back(&model); });
    }
    LogSummary(boosters);
  });
}

}  // namespace LightGBM::ema_fs
