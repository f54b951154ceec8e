// Model functions for the Python package.
#include <LightGBM/utils/common.h>
#include <ema_fs/c_api/results.h>
#include <ema_fs/io/saving/save_file.h>

#include <string>

namespace LightGBM::ema_fs {
namespace {

std::string SerializeModel(BoosterHandle handle, int start_iteration, int num_iteration, int importance_type) {
  std::string model_text;
  ReadBooster(handle, [&](const Boosting& model) {
    model_text = model.SaveModelToString(start_iteration, num_iteration, importance_type);
  });
  return model_text;
}

}  // namespace

LIGHTGBM_C_EXPORT int LGBM_EmaFsBoosterGetCategories(BoosterHandle handle, const char** out_json) {
  return TranslateExceptions(
      [&] { ReadBooster(handle, [&](const Boosting& model) { *out_json = model.categories.c_str(); }); });
}

LIGHTGBM_C_EXPORT int LGBM_EmaFsBoosterGetFeatureInfos(BoosterHandle handle, const char** out_infos) {
  return TranslateExceptions([&] {
    ReadBooster(handle, [&](const Boosting& model) {
      *out_infos = StoreThreadLocalString(Common::Join(model.FeatureInfos(), " "));
    });
  });
}

LIGHTGBM_C_EXPORT int LGBM_EmaFsSaveModelText(const char* filename, const char* model_text) {
  return TranslateExceptions([&] { SaveModelText(filename, model_text); });
}

// Saves the model's text followed by `suffix`.
LIGHTGBM_C_EXPORT int LGBM_EmaFsBoosterSaveModel(BoosterHandle handle, int start_iteration, int num_iteration,
                                                 int importance_type, const char* suffix, const char* filename) {
  return TranslateExceptions([&] {
    SaveModelText(filename, SerializeModel(handle, start_iteration, num_iteration, importance_type), suffix);
  });
}

// Returns the model's text followed by `suffix`. The caller must free `out_owner` with LGBM_EmaFsFreeText.
LIGHTGBM_C_EXPORT int LGBM_EmaFsBoosterGetModelText(BoosterHandle handle, int start_iteration, int num_iteration,
                                                    int importance_type, const char* suffix, void** out_owner,
                                                    const char** out_model_text, int64_t* out_size) {
  return TranslateExceptions([&] {
    auto* model_text =
        new std::string(SerializeModel(handle, start_iteration, num_iteration, importance_type) + suffix);
    *out_owner = model_text;
    *out_model_text = model_text->data();
    *out_size = static_cast<int64_t>(model_text->size());
  });
}

LIGHTGBM_C_EXPORT int LGBM_EmaFsFreeText(void* owner) {
  delete static_cast<std::string*>(owner);
  return 0;
}

}  // namespace LightGBM::ema_fs
