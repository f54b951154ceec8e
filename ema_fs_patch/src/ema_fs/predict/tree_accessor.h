#ifndef EMA_FS_PREDICT_TREE_ACCESSOR_H_
#define EMA_FS_PREDICT_TREE_ACCESSOR_H_

#include <LightGBM/tree.h>

#include <cstdint>
#include <utility>
#include <vector>

namespace LightGBM::ema_fs {

// Reads the parts of a Tree that have no public getter.
struct TreeAccessor : Tree {
  static const double* GetThresholds(const Tree& tree) { return (tree.*&TreeAccessor::threshold_).data(); }
  static double GetThreshold(const Tree& tree, int node) { return GetThresholds(tree)[node]; }

  // The mean output over the training rows.
  static double GetExpectedOutput(const Tree& tree) { return (tree.*&TreeAccessor::ExpectedValue)(); }

  static MissingType GetNodeMissingType(const Tree& tree, int node) {
    return static_cast<MissingType>(GetMissingType((tree.*&TreeAccessor::decision_type_)[node]));
  }

  static bool IsDefaultLeft(const Tree& tree, int node) {
    return GetDecisionType((tree.*&TreeAccessor::decision_type_)[node], kDefaultLeftMask);
  }

  // For a numerical split. With MissingType::None, NaN is treated as 0.
  static bool IsNanLeft(const Tree& tree, int node) {
    return GetNodeMissingType(tree, node) == MissingType::None ? 0 <= GetThreshold(tree, node)
                                                               : IsDefaultLeft(tree, node);
  }

  // For a linear tree. Returns real feature indices.
  static const std::vector<int>& GetLeafFeatures(const Tree& tree, int leaf) {
    return (tree.*&TreeAccessor::leaf_features_)[leaf];
  }
  static const std::vector<double>& GetLeafCoefficients(const Tree& tree, int leaf) {
    return (tree.*&TreeAccessor::leaf_coeff_)[leaf];
  }

  // Returns the bitset of the categories that a categorical split sends left, and its number of words.
  static std::pair<const uint32_t*, int> GetCategoryBitset(const Tree& tree, int node) {
    const int* bounds = &(tree.*&TreeAccessor::cat_boundaries_)[static_cast<int>(GetThreshold(tree, node))];
    return {(tree.*&TreeAccessor::cat_threshold_).data() + bounds[0], bounds[1] - bounds[0]};
  }

  // Returns the bins of those categories. Only a tree that was grown on a Dataset has them.
  static std::vector<uint32_t> GetCategoryBins(const Tree& tree, int node) {
    const int* bounds = &(tree.*&TreeAccessor::cat_boundaries_inner_)[tree.threshold_in_bin(node)];
    return GetSetBitIndices((tree.*&TreeAccessor::cat_threshold_inner_).data() + bounds[0], bounds[1] - bounds[0]);
  }

  static std::vector<uint32_t> GetSetBitIndices(const uint32_t* words, int num_words) {
    std::vector<uint32_t> bits;
    for (int i = 0; i < num_words; ++i) {
      for (uint32_t word = words[i]; word != 0; word &= word - 1) bits.push_back(32u * i + __builtin_ctz(word));
    }
    return bits;
  }
};

// Returns the internal nodes of `tree`, each before its children.
inline std::vector<int> GetNodesBreadthFirst(const Tree& tree) {
  std::vector<int> nodes(tree.num_leaves() > 1);
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (int child : {tree.left_child(nodes[i]), tree.right_child(nodes[i])}) {
      if (child >= 0) nodes.push_back(child);
    }
  }
  return nodes;
}

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_PREDICT_TREE_ACCESSOR_H_
