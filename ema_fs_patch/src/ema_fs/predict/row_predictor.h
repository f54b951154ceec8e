#ifndef EMA_FS_PREDICT_ROW_PREDICTOR_H_
#define EMA_FS_PREDICT_ROW_PREDICTOR_H_

#include <ema_fs/common/buffer.h>
#include <ema_fs/predict/missing_value_encoder.h>

namespace LightGBM::ema_fs {

// Finds the leaves of one row. Traverses several trees in lockstep and without branches, so that their loads overlap.
class RowPredictor {
 public:
  RowPredictor(const Model& model, const MissingValueEncoder& encoder);

  // Calls visit(tree, leaf, output) for the trees [begin, end), in order. `row` is encoded by MissingValueEncoder.
  template <typename Visitor>
  void PredictTrees(const double* row, int begin, int end, Visitor visit) const {
    for (uint32_t leaf_nodes[kTreesPerPass]; begin < end; begin += kTreesPerPass) {
      const int count = std::min(kTreesPerPass, end - begin);
      FindLeafNodes(row, begin, count, leaf_nodes);
      for (int i = 0; i < count; ++i) visit(begin + i, tree_node_indices_[leaf_nodes[i]], nodes_[leaf_nodes[i]].value);
    }
  }

 private:
  static constexpr int kTreesPerPass = 256;
  static constexpr uint32_t kCategoricalFlag = 1u << 31;

  // The right child has the index left + 1. A leaf always goes right, and its right child is the leaf itself.
  struct Node {
    double value;   // a threshold, an index into category_bitsets_, or a leaf output
    uint32_t slot;  // includes kCategoricalFlag for a categorical split
    uint32_t left;
  };

  void FindLeafNodes(const double* row, int first, int count, uint32_t* leaf_nodes) const;

  Buffer<Node> nodes_;
  Buffer<int> tree_node_indices_;  // indexed like nodes_
  std::vector<uint32_t> roots_;
  std::vector<std::pair<const uint32_t*, int>> category_bitsets_;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_PREDICT_ROW_PREDICTOR_H_
