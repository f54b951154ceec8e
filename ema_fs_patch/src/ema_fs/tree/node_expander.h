#ifndef EMA_FS_TREE_NODE_EXPANDER_H_
#define EMA_FS_TREE_NODE_EXPANDER_H_

#include <LightGBM/tree.h>
#include <ema_fs/tree/column_sampler.h>
#include <ema_fs/tree/split_refiner.h>

#include <deque>
#include <vector>

namespace LightGBM::ema_fs {

// Turns a leaf of one tree into a split with two searched children, and applies the constraints that this affects.
class NodeExpander {
 public:
  NodeExpander(const TreeContext& context, const TreeInputs& inputs, TreeBackend* backend, ColumnSampler* sampler,
               SplitRefiner* refiner, Tree* tree)
      : context_(context), inputs_(inputs), backend_(*backend), sampler_(*sampler), refiner_(*refiner), tree_(*tree) {}

  std::deque<Leaf>& leaves() { return leaves_; }

  // The leaves whose search results the latest call has changed.
  const std::vector<int>& updated_leaves() const { return updated_leaves_; }

  // Creates and searches leaf 0.
  void InitRoot(int max_cached_leaves);

  // Applies the leaf's split. Returns false and searches the leaf again if a child would have no rows or no weight.
  // The search cannot detect that: it estimates counts from hessians, and subtraction leaves residues in empty bins.
  bool ExpandLeaf(int index, bool is_forced);

 private:
  void RejectSplit(Leaf* leaf, bool is_forced);
  void CreateChildren(int left, const SplitInfo& split, InnerFeatureIndex feature);
  void UpdateCegbPenalties(InnerFeatureIndex feature);
  void RecomputeBoundedLeaves(const std::vector<int>& indices);
  void SearchNewLeaves(Leaf* left, Leaf* right);

  const TreeContext& context_;
  const TreeInputs& inputs_;
  TreeBackend& backend_;
  ColumnSampler& sampler_;
  SplitRefiner& refiner_;
  Tree& tree_;
  std::deque<Leaf> leaves_;
  std::vector<int> updated_leaves_;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_NODE_EXPANDER_H_
