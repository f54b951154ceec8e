// The part of TreeSHAP that does not depend on the rows. explainer.h describes the algorithm and defines z, o, f and t.
#ifndef EMA_FS_PREDICT_SHAP_TREE_H_
#define EMA_FS_PREDICT_SHAP_TREE_H_

#include <ema_fs/common/buffer.h>
#include <ema_fs/kernels/kernels.h>
#include <ema_fs/predict/missing_value_encoder.h>

#include <map>
#include <vector>

namespace LightGBM::ema_fs {

// A tree without a split has only `expected_output`, and no slots.
struct PreparedShapTree {
  ShapTree view() const {
    return {splits.data(), steps.data(), static_cast<int>(steps.size()), num_points, points.data()};
  }

  double expected_output;
  std::vector<uint32_t> slots;  // by node
  std::vector<int> categorical_nodes;
  std::vector<ShapSplit> splits;
  std::vector<int> steps;
  Buffer<ShapPoint> points;
  int num_points;
  size_t scratch_size;  // in doubles, for the TreeSHAP kernel
};

class ShapTreeBuilder {
 public:
  explicit ShapTreeBuilder(const MissingValueEncoder& encoder)
      : encoder_(encoder), nearest_edge_by_column_(encoder.columns().size()) {}

  // Reuses the memory of `out`.
  void PrepareTree(const Tree& tree, PreparedShapTree* out);

 private:
  struct Edge {
    double fraction;  // of the parent's training rows that take this edge
    double z;         // the product of `fraction` over this edge and its ancestors that split on the same column
  };

  struct QuadraturePoint {
    double t, weight;
  };

  int TraverseTree(const Tree& tree, PreparedShapTree* out);
  const std::vector<QuadraturePoint>& GetQuadraturePoints(int num_points);

  const MissingValueEncoder& encoder_;
  Buffer<double> inverses_;
  // For each used column, the nearest ancestor edge of the current node that splits on it.
  std::vector<int> nearest_edge_by_column_;
  std::vector<Edge> edges_;
  std::map<int, std::vector<QuadraturePoint>> quadratures_;
};

// The longest prefix of a model's trees whose prepared form fits in kMaxCacheBytes.
struct ShapTreeCache {
  ShapTreeCache(const Model& model, const MissingValueEncoder& encoder);

  std::vector<PreparedShapTree> trees;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_PREDICT_SHAP_TREE_H_
