#ifndef EMA_FS_PREDICT_COMPILED_ENSEMBLE_H_
#define EMA_FS_PREDICT_COMPILED_ENSEMBLE_H_

#include <ema_fs/predict/batch_predictor.h>
#include <ema_fs/predict/row_predictor.h>
#include <ema_fs/predict/shap_tree.h>

#include <atomic>
#include <mutex>
#include <optional>

namespace LightGBM::ema_fs {

// A range of trees in the representations that prediction uses. Each is built lazily, once the cumulative number of
// predicted rows amortizes its construction, so that a first or only call is not slowed down. All methods give
// bit-identical results.
class CompiledEnsemble {
 public:
  enum Method { kDirect, kRowWise, kBatched };

  explicit CompiledEnsemble(const Model& model);

  const Model& model() const { return model_; }
  bool is_linear() const { return is_linear_; }
  double num_leaves() const { return num_leaves_; }

  Method SelectMethod(const ExecutionContext& execution, data_size_t num_rows, bool allow_batch);

  const MissingValueEncoder& GetEncoder() { return encoder_.Get(model_); }
  const RowPredictor& GetRowPredictor() { return row_predictor_.Get(model_, GetEncoder()); }
  const BatchPredictor& GetBatchPredictor(const ExecutionContext& execution, bool rounds_to_zero) {
    return batch_predictors_[rounds_to_zero].Get(execution, model_, GetEncoder().columns(), rounds_to_zero);
  }

  // Returns the cached trees, which this call need not prepare. Only repeated small batches amortize the cache.
  const std::vector<PreparedShapTree>& GetShapTrees(data_size_t num_rows);

 private:
  template <typename T>
  class Lazy {
   public:
    template <typename... Arguments>
    const T& Get(const Arguments&... arguments) {
      std::call_once(once_, [&] { value_.emplace(arguments...); });
      return *value_;
    }

   private:
    std::once_flag once_;
    std::optional<T> value_;
  };

  Model model_;
  double num_leaves_ = 0;
  int max_leaves_ = 0;
  bool is_linear_ = false;
  std::atomic<int64_t> num_unbatched_rows_{0}, num_batchable_rows_{0}, num_small_shap_calls_{0};
  Lazy<MissingValueEncoder> encoder_;
  Lazy<RowPredictor> row_predictor_;
  Lazy<BatchPredictor> batch_predictors_[2];
  Lazy<ShapTreeCache> shap_cache_;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_PREDICT_COMPILED_ENSEMBLE_H_
