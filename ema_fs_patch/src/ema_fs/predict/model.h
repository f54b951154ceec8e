#ifndef EMA_FS_PREDICT_MODEL_H_
#define EMA_FS_PREDICT_MODEL_H_

#include <memory>
#include <mutex>
#include <vector>

namespace LightGBM {

class ObjectiveFunction;
class Tree;

namespace ema_fs {

// A non-owning view of the booster state that prediction uses. Trees are ordered by iteration, then by class.
struct Model {
  const std::unique_ptr<Tree>* trees;
  int num_trees, num_classes, num_columns;
  bool is_forest;
  const ObjectiveFunction* objective;  // may be null

  const Tree& operator[](int tree) const { return *trees[tree]; }
};

class CompiledEnsemble;

// A booster's CompiledEnsembles for the most recent tree ranges that it predicted with. Thread-safe.
class PredictorCache {
 public:
  std::shared_ptr<CompiledEnsemble> GetEnsemble(const Model& tree_range);

  // Must be called whenever the trees change.
  void InvalidateCache();

 private:
  std::mutex mutex_;
  std::vector<std::shared_ptr<CompiledEnsemble>> ensembles_;
};

}  // namespace ema_fs
}  // namespace LightGBM

#endif  // EMA_FS_PREDICT_MODEL_H_
