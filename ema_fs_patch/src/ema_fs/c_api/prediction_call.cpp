#include <ema_fs/c_api/prediction_call.h>

#include <ema_fs/common/strings.h>

#include <cstring>
#include <optional>

namespace LightGBM::ema_fs {
namespace {

struct PredictionOptions {
  bool use_early_stop, checks_shape;
  int early_stop_freq, num_threads;
  double early_stop_margin;
};

// Parsing takes longer than predicting a row, so each thread caches its latest result. The cache is trivially
// destructible, because MinGW does not run the destructors of thread_local objects correctly.
PredictionOptions ParseOptions(const char* parameters) {
  static thread_local char cached_parameters[2048];
  static thread_local std::optional<PredictionOptions> cached_options;
  if (parameters == nullptr) parameters = "";
  if (cached_options && std::strcmp(parameters, cached_parameters) == 0) return *cached_options;
  const Config config = ParsePredictionConfig(parameters);
  const PredictionOptions options = {config.pred_early_stop, !config.predict_disable_shape_check,
                                     config.pred_early_stop_freq, config.num_threads, config.pred_early_stop_margin};
  if (std::strlen(parameters) < sizeof(cached_parameters)) {
    std::strcpy(cached_parameters, parameters);
    cached_options = options;
  }
  return options;
}

}  // namespace

Config ParsePredictionConfig(const char* parameters) {
  const StringMap all_params = Config::Str2Map(parameters);
  StringMap params;
  for (const char* name : {"task", "num_threads", "precise_float_parser", "predict_disable_shape_check",
                           "pred_early_stop", "pred_early_stop_freq", "pred_early_stop_margin"}) {
    if (all_params.count(name)) params.emplace(name, all_params.at(name));
  }
  return Config(params);
}

PredictionCall::PredictionCall(BoosterHandle handle, int predict_type, int start_iteration, int num_iteration,
                               const char* parameters)
    : handle_(handle) {
  const PredictionOptions options = ParseOptions(parameters);
  const bool is_valid_type = predict_type >= C_API_PREDICT_NORMAL && predict_type <= C_API_PREDICT_CONTRIB;
  request_ = {static_cast<PredictionRequest::Type>(is_valid_type ? predict_type : C_API_PREDICT_NORMAL),
              start_iteration,
              num_iteration,
              options.use_early_stop,
              options.early_stop_freq,
              options.early_stop_margin};
  num_threads_ = options.num_threads;
  checks_shape_ = options.checks_shape;
}

void PredictionCall::RunWithPredictor(
    int64_t num_columns, const std::function<void(const ExecutionContext&, const Predictor&)>& body) const {
  const auto run_body = [&](const Boosting& model) {
    if (checks_shape_ && num_columns != model.MaxFeatureIdx() + 1) {
      Log::Fatal(
          "The number of features in data (%lld) is not the same as it was in training data (%d).\n"
          "Set predict_disable_shape_check=true to skip this check and treat missing columns as 0.",
          static_cast<long long>(num_columns), model.MaxFeatureIdx() + 1);
    }
    body(ExecutionContext(num_threads_), Predictor(model, request_));
  };
  ReadBooster(handle_, std::cref(run_body));
}

void PredictionCall::Predict(const Input& input, int64_t* out_len, double* out_result) const {
  const auto predict_rows = [&](const ExecutionContext& execution, const Predictor& predictor) {
    predictor.Predict(execution, input, out_result);
    *out_len = predictor.num_outputs_per_row() * input.num_rows;
  };
  RunWithPredictor(input.num_columns, std::cref(predict_rows));
}

}  // namespace LightGBM::ema_fs
