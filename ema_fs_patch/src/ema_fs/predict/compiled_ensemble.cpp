#include <ema_fs/predict/compiled_ensemble.h>

#include <ema_fs/common/execution_context.h>

#include <algorithm>

namespace LightGBM::ema_fs {
namespace {

constexpr size_t kMaxCachedEnsembles = 4;
// Estimated costs in nanoseconds: one row through one tree with LightGBM's Tree and with RowPredictor, then the
// construction of RowPredictor and of BatchPredictor per leaf.
constexpr double kDirectCostPerTree = 60, kRowWiseCostPerTree = 15;
constexpr double kRowWiseSetupCostPerLeaf = 20, kBatchSetupCostPerLeaf = 200;
// BatchPredictor has the same cost for any number of rows up to one SIMD vector.
constexpr data_size_t kMinBatchRows = 24;
// Up to this many rows, preparing a tree for TreeSHAP costs about as much as computing the SHAP values.
constexpr data_size_t kMaxSmallShapRows = 32;
constexpr int kNumUncachedShapCalls = 2;

}  // namespace

std::shared_ptr<CompiledEnsemble> PredictorCache::GetEnsemble(const Model& tree_range) {
  const std::lock_guard lock(mutex_);
  const auto cached = std::find_if(ensembles_.begin(), ensembles_.end(), [&](const auto& ensemble) {
    return ensemble->model().trees == tree_range.trees && ensemble->model().num_trees == tree_range.num_trees;
  });
  if (cached != ensembles_.end()) return *cached;
  if (ensembles_.size() == kMaxCachedEnsembles) ensembles_.erase(ensembles_.begin());
  return ensembles_.emplace_back(std::make_shared<CompiledEnsemble>(tree_range));
}

void PredictorCache::InvalidateCache() {
  const std::lock_guard lock(mutex_);
  ensembles_.clear();
}

CompiledEnsemble::CompiledEnsemble(const Model& model) : model_(model) {
  for (int tree = 0; tree < model.num_trees; ++tree) {
    num_leaves_ += model[tree].num_leaves();
    max_leaves_ = std::max(max_leaves_, model[tree].num_leaves());
    is_linear_ |= model[tree].is_linear();
  }
}

CompiledEnsemble::Method CompiledEnsemble::SelectMethod(const ExecutionContext& execution, data_size_t num_rows,
                                                        bool allow_batch) {
  if (allow_batch && num_rows >= kMinBatchRows && max_leaves_ <= TreeProgram::kMaxLeaves &&
      (num_batchable_rows_ += num_rows) * kRowWiseCostPerTree * model_.num_trees >=
          kBatchSetupCostPerLeaf * num_leaves_ * execution.GetMaxThreads()) {
    return kBatched;
  }
  const double direct_cost =
      (num_unbatched_rows_ += num_rows) * (kDirectCostPerTree * model_.num_trees + model_.num_columns);
  return direct_cost < kRowWiseSetupCostPerLeaf * num_leaves_ ? kDirect : kRowWise;
}

const std::vector<PreparedShapTree>& CompiledEnsemble::GetShapTrees(data_size_t num_rows) {
  static const std::vector<PreparedShapTree> kNoTrees;
  if (num_rows > kMaxSmallShapRows || ++num_small_shap_calls_ <= kNumUncachedShapCalls) return kNoTrees;
  return shap_cache_.Get(model_, GetEncoder()).trees;
}

}  // namespace LightGBM::ema_fs
