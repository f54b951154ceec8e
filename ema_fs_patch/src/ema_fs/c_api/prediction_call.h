#ifndef EMA_FS_C_API_PREDICTION_CALL_H_
#define EMA_FS_C_API_PREDICTION_CALL_H_

#include <ema_fs/c_api/upstream_hooks.h>
#include <ema_fs/predict/predictor.h>

#include <functional>

namespace LightGBM::ema_fs {

// Parses only the parameters that prediction reads. Estimators also pass their training parameters, and a stored
// estimator may have one that training rejects.
Config ParsePredictionConfig(const char* parameters);

// The arguments that the prediction functions of the C API have in common.
class PredictionCall {
 public:
  PredictionCall(BoosterHandle handle, int predict_type, int start_iteration, int num_iteration,
                 const char* parameters);

  // Checks the number of columns, and calls body(execution, predictor) under the booster's shared lock.
  void RunWithPredictor(int64_t num_columns,
                        const std::function<void(const ExecutionContext&, const Predictor&)>& body) const;

  void Predict(const Input& input, int64_t* out_len, double* out_result) const;

 private:
  BoosterHandle handle_;
  PredictionRequest request_;
  int num_threads_;
  bool checks_shape_;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_C_API_PREDICTION_CALL_H_
