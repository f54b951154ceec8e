#ifndef EMA_FS_PREDICT_PREDICTOR_H_
#define EMA_FS_PREDICT_PREDICTOR_H_

#include <LightGBM/boosting.h>
#include <LightGBM/prediction_early_stop.h>
#include <ema_fs/common/execution_context.h>
#include <ema_fs/predict/input.h>
#include <ema_fs/predict/interrupt.h>
#include <ema_fs/predict/model.h>

#include <optional>

namespace LightGBM::ema_fs {

struct PredictionRequest {
  enum Type { kOutputs, kRawScores, kLeaves, kContributions } type;  // the values of C_API_PREDICT_*
  int start_iteration, num_iterations;  // num_iterations <= 0 selects all from start_iteration on
  bool use_early_stop;
  int early_stop_freq;
  double early_stop_margin;
};

// The entry point of all predictions. Results are bit-identical to LightGBM's, except for the rounding of
// contributions. The booster must not change during the lifetime of this object. Thread-safe.
class Predictor {
 public:
  Predictor(const Boosting& boosting, const PredictionRequest& request);

  int num_classes() const { return model_.num_classes; }
  int num_columns() const { return model_.num_columns; }
  int64_t num_outputs_per_row() const;

  void Predict(const ExecutionContext& execution, const Input& input, double* out) const;

  // For each class, the columns that its trees split on, followed by num_columns(), the index of the expected value.
  using IndicesByClass = std::vector<std::vector<int>>;
  IndicesByClass GetContributingColumns() const;

  // Calls write_row(row, class_id, contributions) concurrently. `contributions` is ordered like columns[class_id].
  void PredictContributions(const ExecutionContext& execution, const Input& input, const IndicesByClass& columns,
                            const std::function<void(data_size_t, int, const double*)>& write_row) const;

 private:
  template <typename WorkerFactory, typename Body>
  void ForEachRowBlock(const ExecutionContext& execution, data_size_t num_rows, data_size_t max_block_size,
                       double nanoseconds_per_row, WorkerFactory create_worker, Body body) const;
  void PredictBatched(const ExecutionContext& execution, const Input& input, double* out) const;
  template <typename Reader, typename Traversal>
  void PredictRows(const ExecutionContext& execution, const Input& input, const UsedColumns& columns, size_t stride,
                   Reader read_rows, Traversal traverse_trees, double* out) const;
  void PostprocessScores(data_size_t num_rows, double* scores) const;
  double score_divisor() const { return model_.is_forest ? model_.num_trees / model_.num_classes : 1; }

  PredictionRequest::Type type_;
  Model model_;
  std::shared_ptr<CompiledEnsemble> ensemble_;
  std::optional<PredictionEarlyStopInstance> early_stop_;
  mutable InterruptPoller interrupt_poller_;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_PREDICT_PREDICTOR_H_
