#include <ema_fs/predict/row_predictor.h>

#include <limits>

namespace LightGBM::ema_fs {

RowPredictor::RowPredictor(const Model& model, const MissingValueEncoder& encoder) {
  size_t num_nodes = 0;
  for (int index = 0; index < model.num_trees; ++index) num_nodes += 2 * model[index].num_leaves() - 1;
  if (num_nodes > std::numeric_limits<uint32_t>::max())
    Log::Fatal("Cannot predict with a model of more than 2^31 leaves");
  nodes_.resize(num_nodes);
  // Until a node is initialized, its entry is its index in the Tree (~leaf for a leaf). Then a leaf's entry is `leaf`.
  tree_node_indices_.resize(num_nodes);
  uint32_t next_index = 0;
  for (int index = 0; index < model.num_trees; ++index) {
    const Tree& tree = model[index];
    roots_.push_back(next_index);
    tree_node_indices_[next_index++] = tree.num_leaves() > 1 ? 0 : ~0;
    for (uint32_t node_index = roots_.back(); node_index < next_index; ++node_index) {
      const int node = tree_node_indices_[node_index];
      if (node < 0) {
        nodes_[node_index] = {tree.LeafOutput(tree_node_indices_[node_index] = ~node), encoder.always_right_slot(),
                              node_index - 1};
        continue;
      }
      nodes_[node_index] = {TreeAccessor::GetThreshold(tree, node), encoder.GetSlot(tree, node), next_index};
      tree_node_indices_[next_index++] = tree.left_child(node);
      tree_node_indices_[next_index++] = tree.right_child(node);
      if (tree.IsNumericalSplit(node)) continue;
      nodes_[node_index].slot |= kCategoricalFlag;
      nodes_[node_index].value = static_cast<double>(category_bitsets_.size());
      category_bitsets_.push_back(TreeAccessor::GetCategoryBitset(tree, node));
    }
  }
}

void RowPredictor::FindLeafNodes(const double* row, int first, int count, uint32_t* __restrict leaf_nodes) const {
  // Paths differ in length, so every kStepsPerCompaction steps the trees that have reached a leaf are removed.
  constexpr int kStepsPerCompaction = 3;
  uint32_t active_nodes[kTreesPerPass], active_trees[kTreesPerPass];
  std::copy_n(&roots_[first], count, active_nodes);
  std::iota(active_trees, active_trees + count, 0);
  const auto descend_trees = [&, nodes = nodes_.data()](auto goes_left) {
    while (count > 0) {
      for (int step = 0; step < kStepsPerCompaction; ++step) {
#pragma GCC unroll 4
        for (int i = 0; i < count; ++i)
          active_nodes[i] = nodes[active_nodes[i]].left + !goes_left(nodes[active_nodes[i]]);
      }
      bool is_active[kTreesPerPass];
      for (int i = 0; i < count; ++i) is_active[i] = nodes[active_nodes[i]].left + 1 != active_nodes[i];
      int num_active = 0;
      for (int i = 0; i < count; ++i) {
        leaf_nodes[active_trees[num_active] = active_trees[i]] = active_nodes[num_active] = active_nodes[i];
        num_active += is_active[i];
      }
      count = num_active;
    }
  };
  const auto numerical_goes_left = [row](const Node& node) { return node.value >= row[node.slot]; };
  if (category_bitsets_.empty()) return descend_trees(numerical_goes_left);
  descend_trees([&](const Node& node) {
    if (node.slot < kCategoricalFlag) return numerical_goes_left(node);
    return IsInCategorySet(category_bitsets_[static_cast<int>(node.value)], row[node.slot - kCategoricalFlag]);
  });
}

}  // namespace LightGBM::ema_fs
