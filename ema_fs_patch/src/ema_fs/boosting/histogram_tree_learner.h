#ifndef EMA_FS_BOOSTING_HISTOGRAM_TREE_LEARNER_H_
#define EMA_FS_BOOSTING_HISTOGRAM_TREE_LEARNER_H_

#include <LightGBM/tree_learner.h>
#include <ema_fs/boosting/linear_leaves.h>
#include <ema_fs/screening/screener.h>
#include <ema_fs/tree/tree_grower.h>

#include <functional>
#include <memory>

namespace LightGBM::ema_fs {

// The TreeLearner of every device_type but cuda, and of every tree_learner. It selects a tree's features, calls the
// TreeGrower and post-processes the leaves. See docs/architecture.md.
class HistogramTreeLearner : public TreeLearner {
 public:
  explicit HistogramTreeLearner(const Config& config)
      : config_(config), execution_(config.num_threads), communicator_(config_), sampler_(config_) {}

  void Init(const Dataset* data, bool is_constant_hessian) override;
  void ResetTrainingData(const Dataset* data, bool is_constant_hessian) override;
  void ResetIsConstantHessian(bool is_constant_hessian) override { is_constant_hessian_ = is_constant_hessian; }
  void ResetConfig(const Config* config) override;
  void SetForcedSplit(const Json* splits) override { forced_splits_ = splits && !splits->is_null() ? splits : nullptr; }
  void SetBaggingData(const Dataset*, const data_size_t* rows, data_size_t count) override { bag_ = {rows, 0, count}; }
  void SetClass(int class_id) override { class_id_ = class_id; }
  Tree* Train(const score_t* gradients, const score_t* hessians, bool is_first_tree) override;
  void RenewTreeOutput(Tree* tree, const ObjectiveFunction* objective,
                       std::function<double(const label_t*, int)> get_residual, data_size_t, const data_size_t*,
                       data_size_t, const double*) const override;
  void AddPredictionToScore(const Tree* tree, double* scores) const override;
  void Rollback() override { screener_.Rollback(); }
  const Screener* screener() const override { return &screener_; }

 private:
  // The state that all trees of one training set share.
  struct DatasetState {
    DatasetState(const Config& config, const Dataset& dataset)
        : data(dataset), cegb(config, data), linear_leaves(config, dataset) {}

    const BinnedData data;
    CegbPenalties cegb;
    LinearLeaves linear_leaves;
  };

  // The state of the tree that is being grown. The next tree reuses its buffers.
  struct TreeWorkspace {
    TreeWorkspace(HistogramTreeLearner* learner, DatasetState* dataset_state);

    DenseColumnCache dense_columns;
    MonotoneConstraints monotone;
    PhaseTimer timer;
    const TreeContext context;
    std::unique_ptr<TreeBackend> backend;
    SplitRefiner refiner;
    TreeGrower grower;
  };

  void Configure();
  std::unique_ptr<Tree> GrowTree(UsableFeatureList features, bool may_coarsen, TreeInputs inputs);
  std::unique_ptr<Tree> GrowScreenedTree(TreeInputs inputs);
  void PostprocessLeaves(const TreeInputs& inputs, bool is_first_tree, Tree* tree);

  Config config_;
  ExecutionContext execution_;
  Communicator communicator_;
  ColumnSampler sampler_;
  Screener screener_;  // stores the screening state of each class
  std::unique_ptr<DatasetState> dataset_state_;
  std::unique_ptr<TreeWorkspace> workspace_;

  // The inputs of the next tree, as set by GBDT.
  bool is_constant_hessian_ = false;
  const Json* forced_splits_ = nullptr;
  RowSet bag_ = {};
  int class_id_ = 0;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_BOOSTING_HISTOGRAM_TREE_LEARNER_H_
