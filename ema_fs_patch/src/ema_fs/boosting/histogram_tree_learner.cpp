#include <ema_fs/boosting/histogram_tree_learner.h>

#include <ema_fs/boosting/backend_factory.h>
#include <ema_fs/boosting/renew_leaves.h>
#include <ema_fs/predict/dataset_scores.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#ifdef USE_CUDA
#include <treelearner/cuda/cuda_single_gpu_tree_learner.hpp>
#endif

namespace LightGBM {

TreeLearner* TreeLearner::CreateTreeLearner(const std::string& learner_type, const std::string& device_type,
                                            const Config* config, [[maybe_unused]] const bool boosting_on_cuda) {
  if (device_type != "cuda") return new ema_fs::HistogramTreeLearner(*config);
  if (learner_type != "serial") Log::Fatal("device_type=cuda trains on a single machine only");
#ifdef USE_CUDA
  return new CUDASingleGPUTreeLearner(config, boosting_on_cuda);
#else
  throw std::runtime_error("This build has no CUDA learner. Use device_type=gpu, or build with -DUSE_CUDA=ON");
#endif
}

namespace ema_fs {

HistogramTreeLearner::TreeWorkspace::TreeWorkspace(HistogramTreeLearner* learner, DatasetState* dataset_state)
    : dense_columns(dataset_state->data, learner->execution_),
      monotone(learner->config_, dataset_state->data),
      context{learner->config_, dataset_state->data,    learner->execution_,
              GetKernels(),     learner->communicator_, dense_columns,
              monotone,         dataset_state->cegb,    timer},
      backend(CreateTreeBackend(context, &learner->is_constant_hessian_)),
      refiner(context, backend.get()),
      grower(context, backend.get(), &learner->sampler_, &refiner) {}

void HistogramTreeLearner::Init(const Dataset* data, bool is_constant_hessian) {
  ResetTrainingData(data, is_constant_hessian);
  Log::Info("Total Bins %lld", static_cast<long long>(dataset_state_->data.num_bins()));
  Log::Info("Number of data points in the train set: %d, number of used features: %d", data->num_data(),
            data->num_features());
  Log::Debug("The kernels use %d-bit vectors", workspace_->context.kernels.vector_bits);
}

void HistogramTreeLearner::ResetTrainingData(const Dataset* data, bool is_constant_hessian) {
  is_constant_hessian_ = is_constant_hessian;
  bag_ = {nullptr, 0, data->num_data()};
  auto dataset_state = std::make_unique<DatasetState>(config_, *data);
  workspace_ = std::make_unique<TreeWorkspace>(this, dataset_state.get());
  dataset_state_ = std::move(dataset_state);
  Configure();
}

void HistogramTreeLearner::ResetConfig(const Config* config) {
  config_ = *config;
  Configure();
}

void HistogramTreeLearner::Configure() {
  const BinnedData& data = dataset_state_->data;
  execution_ = ExecutionContext(config_.num_threads);
  sampler_.Configure(data);
  communicator_.UpdateSettings(data.dataset());
  screener_.Configure(config_, data.dataset());
  dataset_state_->cegb.Configure();
  workspace_->monotone.Configure();
  workspace_->backend->Configure();
}

std::unique_ptr<Tree> HistogramTreeLearner::GrowTree(UsableFeatureList features, bool may_coarsen, TreeInputs inputs) {
  if (inputs.gain_stats) *inputs.gain_stats = screener_.CreateGainStats();
  inputs.selection = workspace_->refiner.SelectFeatureResolutions(features, may_coarsen ? &screener_ : nullptr);
  inputs.features = std::move(features);
  const bool tracks_branch_features = config_.linear_tree || !config_.interaction_constraints_vector.empty();
  auto tree = std::make_unique<Tree>(config_.num_leaves, tracks_branch_features, config_.linear_tree);
  execution_.RunWithThreadPool(workspace_->backend->EstimateNumThreads(inputs),
                               [&] { workspace_->grower.GrowTree(inputs, tree.get()); });
  return tree;
}

std::unique_ptr<Tree> HistogramTreeLearner::GrowScreenedTree(TreeInputs inputs) {
  const bool may_coarsen = screener_.is_automatic() && !screener_.GetClassState(class_id_)->is_exhausted;
  UsableFeatureList features = screener_.SelectFeatures(class_id_, sampler_.SampleFeaturesByTree(),
                                                        dataset_state_->data.dataset(), forced_splits_);
  sampler_.SetKeptFeatures(screener_.kept_features());
  TreeGainStats gain_stats;
  inputs.gain_stats = &gain_stats;
  std::unique_ptr<Tree> tree = GrowTree(std::move(features), may_coarsen, inputs);
  // A tree without a split ends training, so retry with all features at full resolution.
  if (tree->num_leaves() == 1 && (may_coarsen || !screener_.has_selected_all())) {
    tree = GrowTree(screener_.SelectAllCandidates(), /*may_coarsen=*/false, inputs);
  }
  screener_.UpdateScores(std::move(gain_stats), tree->num_leaves() > 1, communicator_);
  return tree;
}

void HistogramTreeLearner::PostprocessLeaves(const TreeInputs& inputs, bool is_first_tree, Tree* tree) {
  const TreeBackend& backend = *workspace_->backend;
  // Renewed outputs would violate monotone constraints.
  if (config_.use_quantized_grad && config_.quant_train_renew_leaf && config_.monotone_constraints.empty()) {
    RenewLeavesFromGradients(workspace_->context, backend.GetRowsByLeaf(), inputs.gradients, inputs.hessians, tree);
  }
  if (!config_.linear_tree) return;
  if (is_first_tree) {
    for (int leaf = 0; leaf < tree->num_leaves(); ++leaf) tree->SetLeafConst(leaf, tree->LeafOutput(leaf));
  } else {
    dataset_state_->linear_leaves.FitLeaves(backend.GetRowsByLeaf(), bag_, inputs.gradients, inputs.hessians, tree);
  }
}

Tree* HistogramTreeLearner::Train(const score_t* gradients, const score_t* hessians, bool is_first_tree) {
  // LGBM_SetMaxThreads or OpenMP's default may have changed since the previous tree.
  execution_ = ExecutionContext(config_.num_threads);
  communicator_.CheckSettingsMatch();
  workspace_->timer.BeginTree(config_.verbosity >= 2);
  const TreeInputs inputs = {bag_, gradients, hessians, is_constant_hessian_, {}, {}, forced_splits_, nullptr};
  std::unique_ptr<Tree> tree = screener_.is_enabled()
                                   ? GrowScreenedTree(inputs)
                                   : GrowTree(sampler_.SampleFeaturesByTree(), /*may_coarsen=*/false, inputs);
  PostprocessLeaves(inputs, is_first_tree, tree.get());
  int depth = 1;
  for (int leaf = 0; leaf < tree->num_leaves(); ++leaf) depth = std::max(depth, tree->leaf_depth(leaf));
  Log::Debug("Trained a tree with leaves = %d and depth = %d", tree->num_leaves(), depth);
  workspace_->timer.LogTimes();
  return tree.release();
}

void HistogramTreeLearner::RenewTreeOutput(Tree* tree, const ObjectiveFunction* objective,
                                           std::function<double(const label_t*, int)> get_residual, data_size_t,
                                           const data_size_t*, data_size_t, const double*) const {
  if (!objective || !objective->IsRenewTreeOutput()) return;
  RenewLeavesByObjective(workspace_->context, workspace_->backend->GetRowsByLeaf(), *objective, get_residual, tree);
}

// Updates all rows, including those outside the bag.
void HistogramTreeLearner::AddPredictionToScore(const Tree* tree, double* scores) const {
  const BinnedData& data = dataset_state_->data;
  if (tree->is_linear() || bag_.count < data.num_rows()) return AddTreeScores(*tree, data.dataset(), scores);
  std::vector<double> leaf_outputs;
  for (int leaf = 0; leaf < tree->num_leaves(); ++leaf) leaf_outputs.push_back(tree->LeafOutput(leaf));
  workspace_->backend->UpdateScores(leaf_outputs, scores);
}

}  // namespace ema_fs
}  // namespace LightGBM
