#include <ema_fs/predict/predictor.h>

#include <LightGBM/objective_function.h>
#include <ema_fs/common/execution_context.h>
#include <ema_fs/predict/compiled_ensemble.h>
#include <ema_fs/predict/explainer.h>

#include <cmath>

namespace LightGBM::ema_fs {
namespace {

// The maximum number of doubles in a thread's row buffer, for row-wise prediction and for TreeSHAP.
constexpr size_t kMaxRowBufferSize = 1 << 14;
constexpr size_t kMaxShapBufferSize = 1 << 18;
// The maximum number of rows in a TreeSHAP block. An uncached tree is prepared once per block.
constexpr data_size_t kMaxShapBlockRows = 512;

// Returns the leaf's constant output if any of its features is NaN.
double ComputeLinearOutput(const Tree& tree, int leaf, const UsedColumns& columns, const double* row) {
  double output = tree.LeafConst(leaf);
  const double* coefficient = TreeAccessor::GetLeafCoefficients(tree, leaf).data();
  for (int column : TreeAccessor::GetLeafFeatures(tree, leaf)) {
    const double value = row[columns.GetIndex(column)];
    if (std::isnan(value)) return tree.LeafOutput(leaf);
    output += *coefficient++ * value;
  }
  return output;
}

}  // namespace

Predictor::Predictor(const Boosting& boosting, const PredictionRequest& request)
    : type_(request.type), model_(boosting.GetModel()) {
  const int num_iterations = model_.num_trees / model_.num_classes,
            start = std::clamp(request.start_iteration, 0, num_iterations);
  model_.trees += start * model_.num_classes;
  model_.num_trees =
      std::min(num_iterations - start, request.num_iterations > 0 ? request.num_iterations : num_iterations) *
      model_.num_classes;
  ensemble_ = boosting.predictor_cache.GetEnsemble(model_);
  if (type_ == PredictionRequest::kContributions && (boosting.IsLinear() || ensemble_->is_linear())) {
    Log::Fatal("Predicting SHAP feature contributions is not implemented for linear trees.");
  }
  if (!request.use_early_stop || boosting.NeedAccuratePrediction()) return;
  if (request.early_stop_freq <= 0) Log::Fatal("pred_early_stop_freq should be positive");
  if (!(request.early_stop_margin >= 0)) Log::Fatal("pred_early_stop_margin should not be negative");
  if (type_ != PredictionRequest::kOutputs && type_ != PredictionRequest::kRawScores) return;
  early_stop_ = CreatePredictionEarlyStopInstance(model_.num_classes == 1 ? "binary" : "multiclass",
                                                  {request.early_stop_freq, request.early_stop_margin});
}

// Calls body(worker, rows) on blocks of at most `max_block_size` rows. Each thread calls `create_worker` at most once.
template <typename WorkerFactory, typename Body>
void Predictor::ForEachRowBlock(const ExecutionContext& execution, data_size_t num_rows, data_size_t max_block_size,
                                double nanoseconds_per_row, WorkerFactory create_worker, Body body) const {
  const int num_threads = execution.GetNumThreadsForCost(num_rows * nanoseconds_per_row);
  const data_size_t block_size =
      std::clamp(DivideRoundUp(num_rows, num_threads * kBatchSize) * kBatchSize, 1, max_block_size);
  std::vector<std::optional<decltype(create_worker(block_size))>> workers(num_threads);
  execution.ParallelFor(
      static_cast<int>(DivideRoundUp<int64_t>(num_rows, block_size)), num_threads, [&](int block, int thread) {
        if (num_rows > kBatchSize) interrupt_poller_.Poll();
        if (!workers[thread]) workers[thread].emplace(create_worker(std::min(block_size, num_rows)));
        body(*workers[thread],
             RowSet{nullptr, block * block_size, std::min(block_size, num_rows - block * block_size)});
      });
}

int64_t Predictor::num_outputs_per_row() const {
  if (type_ == PredictionRequest::kLeaves) return model_.num_trees;
  return model_.num_classes * (type_ == PredictionRequest::kContributions ? model_.num_columns + int64_t{1} : 1);
}

void Predictor::PostprocessScores(data_size_t num_rows, double* scores) const {
  for (data_size_t row = 0; row < num_rows; ++row, scores += model_.num_classes) {
    for (int i = 0; model_.is_forest && i < model_.num_classes; ++i) scores[i] /= score_divisor();
    if (type_ == PredictionRequest::kOutputs && model_.objective) model_.objective->ConvertOutput(scores, scores);
  }
}

void Predictor::PredictBatched(const ExecutionContext& execution, const Input& input, double* out) const {
  const BatchPredictor& batch_predictor = ensemble_->GetBatchPredictor(execution, input.rounds_to_zero);
  ForEachRowBlock(
      execution, input.num_rows, kTreeProgramBlockRows, 20 + 0.02 * ensemble_->num_leaves(),
      [&](data_size_t) { return BatchPredictor::Worker(batch_predictor, input); },
      [&](BatchPredictor::Worker& worker, RowSet rows) {
        double* outputs = out + rows.begin * num_outputs_per_row();
        if (type_ == PredictionRequest::kLeaves) return worker.PredictLeafIndices(rows, outputs);
        worker.PredictScores(rows, outputs);
        PostprocessScores(rows.count, outputs);
      });
}

// `read_rows` writes rows with the given `stride`, each starting with the raw values of `columns`. `traverse_trees` has
// the signature of RowPredictor::PredictTrees.
template <typename Reader, typename Traversal>
void Predictor::PredictRows(const ExecutionContext& execution, const Input& input, const UsedColumns& columns,
                            size_t stride, Reader read_rows, Traversal traverse_trees, double* out) const {
  const int num_classes = model_.num_classes, num_trees = model_.num_trees;
  const int64_t period = early_stop_ ? int64_t{early_stop_->round_period} * num_classes : num_trees;
  const auto predict_scores = [&](const double* row, double* outputs) {
    std::fill_n(outputs, num_classes, 0);
    for (int first = 0, end; first < num_trees; first = end) {
      end = static_cast<int>(std::min<int64_t>(first + period, num_trees));
      if (num_classes == 1 && !ensemble_->is_linear()) {
        double sum = *outputs;
        traverse_trees(row, first, end, [&](int, int, double output) { sum += output; });
        *outputs = sum;
      } else {
        traverse_trees(row, first, end, [&, is_linear = ensemble_->is_linear()](int tree, int leaf, double output) {
          outputs[tree % num_classes] +=
              is_linear && model_[tree].is_linear() ? ComputeLinearOutput(model_[tree], leaf, columns, row) : output;
        });
      }
      if (end < num_trees && early_stop_->callback_function(outputs, num_classes)) break;
    }
    PostprocessScores(1, outputs);
  };
  const auto max_block_size = static_cast<data_size_t>(std::clamp<size_t>(kMaxRowBufferSize / stride, 1, 64));
  ForEachRowBlock(
      execution, input.num_rows, max_block_size, 15.0 * num_trees + stride,
      [&](data_size_t num_rows) { return Buffer<double>(num_rows * stride); },
      [&](Buffer<double>& values, RowSet rows) {
        read_rows(rows, values.data());
        for (data_size_t i = 0; i < rows.count; ++i) {
          double* outputs = out + (rows.begin + i) * num_outputs_per_row();
          if (type_ != PredictionRequest::kLeaves) {
            predict_scores(&values[i * stride], outputs);
          } else {
            traverse_trees(&values[i * stride], 0, num_trees,
                           [&](int tree, int leaf, double) { outputs[tree] = leaf; });
          }
        }
      });
}

void Predictor::Predict(const ExecutionContext& execution, const Input& input, double* out) const {
  if (type_ == PredictionRequest::kContributions) {
    const IndicesByClass columns = GetContributingColumns();
    const size_t width = model_.num_columns + size_t{1};
    return PredictContributions(execution, input, columns,
                                [&](data_size_t row, int class_id, const double* shap_values) {
                                  double* outputs = out + row * num_outputs_per_row() + class_id * width;
                                  std::fill_n(outputs, width, 0);
                                  for (int column : columns[class_id]) outputs[column] = *shap_values++;
                                });
  }
  const CompiledEnsemble::Method method = ensemble_->SelectMethod(
      execution, input.num_rows, type_ == PredictionRequest::kLeaves || !(early_stop_ || ensemble_->is_linear()));
  if (method == CompiledEnsemble::kBatched) return PredictBatched(execution, input, out);
  if (method == CompiledEnsemble::kRowWise) {
    const MissingValueEncoder& encoder = ensemble_->GetEncoder();
    return PredictRows(
        execution, input, encoder.columns(), encoder.size(),
        [&](RowSet rows, double* values) { encoder.EncodeRows(input, rows, values); },
        [&, &row_predictor = ensemble_->GetRowPredictor()](auto... arguments) {
          row_predictor.PredictTrees(arguments...);
        },
        out);
  }
  const UsedColumns all_columns(std::vector<uint8_t>(model_.num_columns, true));
  const auto traverse_trees = [&](const double* row, int first, int end, auto visit) {
    for (int tree = first; tree < end; ++tree) {
      const int leaf = model_[tree].PredictLeafIndex(row);
      visit(tree, leaf, model_[tree].LeafOutput(leaf));
    }
  };
  const size_t stride = all_columns.size() + size_t{1};
  PredictRows(
      execution, input, all_columns, stride,
      [&](RowSet rows, double* values) { ReadRawValues(input, all_columns, rows, stride, values); }, traverse_trees,
      out);
}

Predictor::IndicesByClass Predictor::GetContributingColumns() const {
  const UsedColumns& used_columns = ensemble_->GetEncoder().columns();
  const bool is_single_class = model_.num_classes == 1;
  IndicesByClass columns(model_.num_classes);
  for (int class_id = 0; class_id < model_.num_classes; ++class_id) {
    std::vector<bool> is_used(used_columns.size(), is_single_class);
    for (int index = class_id; !is_single_class && index < model_.num_trees; index += model_.num_classes) {
      for (int node = 0; node < model_[index].num_leaves() - 1; ++node)
        is_used[used_columns.GetIndex(model_[index].split_feature(node))] = true;
    }
    for (int column_index = 0; column_index < used_columns.size(); ++column_index) {
      if (is_used[column_index]) columns[class_id].push_back(used_columns[column_index]);
    }
    columns[class_id].push_back(model_.num_columns);
  }
  return columns;
}

void Predictor::PredictContributions(const ExecutionContext& execution, const Input& input,
                                     const IndicesByClass& columns,
                                     const std::function<void(data_size_t, int, const double*)>& write_row) const {
  const MissingValueEncoder& encoder = ensemble_->GetEncoder();
  IndicesByClass column_indices = columns;
  for (std::vector<int>& class_indices : column_indices) {
    class_indices.pop_back();
    for (int& column : class_indices) column = encoder.columns().GetIndex(column);
  }
  const std::vector<PreparedShapTree>& cached_trees = ensemble_->GetShapTrees(input.num_rows);
  const size_t num_groups =
      std::clamp<size_t>(kMaxShapBufferSize / encoder.size(), 8 * kBatchSize, kMaxShapBlockRows) / kBatchSize;
  ForEachRowBlock(
      execution, input.num_rows, static_cast<data_size_t>(num_groups * kBatchSize), 5 * ensemble_->num_leaves(),
      [&](data_size_t) { return Explainer(model_, encoder, cached_trees, &interrupt_poller_); },
      [&](Explainer& explainer, RowSet rows) {
        explainer.LoadRows(input, rows);
        std::vector<double> shap_values;
        for (int class_id = 0; class_id < model_.num_classes; ++class_id) {
          const double expected_value = explainer.ComputeShapValues(class_id), scale = 1 / score_divisor();
          for (data_size_t i = 0; i < rows.count; ++i) {
            shap_values.clear();
            for (int column_index : column_indices[class_id])
              shap_values.push_back(explainer.shap_value(i, column_index) * scale);
            shap_values.push_back(expected_value * scale);
            write_row(rows.begin + i, class_id, shap_values.data());
          }
        }
      });
}

}  // namespace LightGBM::ema_fs
