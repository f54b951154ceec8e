// Dataset functions for the Python package.
#include <LightGBM/dataset.h>
#include <LightGBM/utils/openmp_wrapper.h>
#include <ema_fs/c_api/results.h>
#include <ema_fs/data/binning/column_table.h>
#include <ema_fs/data/binning/dataset.h>

namespace LightGBM::ema_fs {

// Like LGBM_DatasetCreateFromMat, but each column is described by the four integers of a StridedColumn.
LIGHTGBM_C_EXPORT int LGBM_EmaFsDatasetCreateFromColumns(const int64_t* columns, int32_t nrow, int32_t ncol,
                                                         const char* parameters, DatasetHandle reference,
                                                         DatasetHandle* out) {
  return TranslateExceptions([&] {
    const Config config(Config::Str2Map(parameters));
    OMP_SET_NUM_THREADS(config.num_threads);
    const auto table = CreateColumnTable(reinterpret_cast<const StridedColumn*>(columns), nrow, ncol);
    *out = CreateDataset(*table, config, reference);
  });
}

// Returns the categories of a DataFrame's columns as JSON, or an empty string.
LIGHTGBM_C_EXPORT int LGBM_EmaFsDatasetGetCategories(DatasetHandle handle, const char** out_json) {
  return TranslateExceptions([&] { *out_json = static_cast<Dataset*>(handle)->categories.c_str(); });
}

LIGHTGBM_C_EXPORT int LGBM_EmaFsDatasetSetCategories(DatasetHandle handle, const char* json) {
  return TranslateExceptions([&] { static_cast<Dataset*>(handle)->categories = json; });
}

// Returns the items of a model's feature_infos line, separated by spaces.
LIGHTGBM_C_EXPORT int LGBM_EmaFsDatasetGetFeatureInfos(DatasetHandle handle, const char** out_infos) {
  return TranslateExceptions(
      [&] { *out_infos = StoreThreadLocalString(Common::Join(static_cast<Dataset*>(handle)->feature_infos(), " ")); });
}

// Sets the raw scores of init_model, in class-major order.
LIGHTGBM_C_EXPORT int LGBM_EmaFsDatasetSetModelScores(DatasetHandle handle, const double* scores, int64_t count) {
  return TranslateExceptions([&] { static_cast<Dataset*>(handle)->SetModelScores({scores, scores + count}); });
}

// Computes the raw scores of `booster` from the Dataset's bins, and stores them as the scores of init_model.
LIGHTGBM_C_EXPORT int LGBM_EmaFsDatasetScoreBins(DatasetHandle handle, BoosterHandle booster) {
  return TranslateExceptions([&] {
    auto* data = static_cast<Dataset*>(handle);
    ReadBooster(booster, [&](const Boosting& model) { data->SetModelScores(model.ScoreBins(*data)); });
  });
}

}  // namespace LightGBM::ema_fs
