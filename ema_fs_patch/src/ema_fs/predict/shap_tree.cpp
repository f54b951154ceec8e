#include <ema_fs/predict/shap_tree.h>

#include <ema_fs/common/execution_context.h>

#include <cmath>

namespace LightGBM::ema_fs {
namespace {

constexpr size_t kMaxCacheBytes = 8 << 20;

}  // namespace

// Returns the Gauss-Legendre points: the roots of the Legendre polynomial, by Newton's method, mapped to [0, 1].
const std::vector<ShapTreeBuilder::QuadraturePoint>& ShapTreeBuilder::GetQuadraturePoints(int num_points) {
  std::vector<QuadraturePoint>& points = quadratures_[num_points];
  for (int i = static_cast<int>(points.size()); i < num_points; ++i) {
    double x = std::cos(std::acos(-1.0) * (i + 0.75) / (num_points + 0.5)), derivative = 0;
    for (int iteration = 0; iteration < 6; ++iteration) {
      double value = x, previous_value = 1;
      for (int n = 2; n <= num_points; ++n)
        previous_value = std::exchange(value, ((2 * n - 1) * x * value - (n - 1) * previous_value) / n);
      derivative = num_points * (x * value - previous_value) / (x * x - 1);
      x -= value / derivative;
    }
    points.push_back({(1 - x) / 2, 1 / ((1 - x * x) * derivative * derivative)});
  }
  return points;
}

// Fills out->steps, out->splits and edges_. Returns the maximum number of distinct columns on a root-to-leaf path.
int ShapTreeBuilder::TraverseTree(const Tree& tree, PreparedShapTree* out) {
  struct StackFrame {
    int node, side, num_columns;
  };
  out->splits.resize(tree.num_leaves() - 1);
  edges_.assign(2 * out->splits.size() + 1, {1, 1});
  out->steps.clear();
  out->splits[0] = {};
  int max_columns = 0;
  for (std::vector<StackFrame> path = {{0, 0, 0}}; !path.empty();) {
    StackFrame& frame = path.back();
    const int node = frame.node, side = frame.side++;
    ShapSplit& split = out->splits[node];
    if (side == 0) {
      split.column_index = encoder_.columns().GetIndex(tree.split_feature(node));
      split.previous_edge = nearest_edge_by_column_[split.column_index];
      max_columns = std::max(max_columns, frame.num_columns += split.previous_edge == 0);
      out->steps.push_back(node);
    } else if (side == 2) {
      nearest_edge_by_column_[split.column_index] = split.previous_edge;
      out->steps.push_back(~node);
      path.pop_back();
      continue;
    }
    const int child = side == 0 ? tree.left_child(node) : tree.right_child(node);
    const double fraction = tree.data_count(node) > 0 ? 1.0 * tree.data_count(child) / tree.data_count(node) : 0;
    edges_[nearest_edge_by_column_[split.column_index] = 2 * node + 1 + side] = {
        fraction, fraction * edges_[split.previous_edge].z};
    if (child < 0) continue;
    out->splits[child] = {0, 0, split.depth + 1, side};
    path.push_back({child, 0, frame.num_columns});
  }
  return max_columns;
}

// A leaf's contribution is a telescoping sum over the edges of its path: each edge adds its change of (o - z) / f.
void ShapTreeBuilder::PrepareTree(const Tree& tree, PreparedShapTree* out) {
  out->expected_output = TreeAccessor::GetExpectedOutput(tree);
  out->slots.clear();
  out->categorical_nodes.clear();
  if (tree.num_leaves() == 1) return;
  for (int node = 0; node < tree.num_leaves() - 1; ++node) {
    out->slots.push_back(encoder_.GetSlot(tree, node));
    if (!tree.IsNumericalSplit(node)) out->categorical_nodes.push_back(node);
  }
  const int num_points = out->num_points = DivideRoundUp(TraverseTree(tree, out), 2);
  const std::vector<QuadraturePoint>& quadrature = GetQuadraturePoints(num_points);
  ShapPoint* points = EnsureSize(&out->points, (edges_.size() - 1) * num_points);
  // For each edge and quadrature point, 1 / f with o = 1. After the last edge follows 1 / (1 - t) for each point.
  double *inverses = EnsureSize(&inverses_, (edges_.size() + 1) * num_points),
         *complement_inverses = inverses + edges_.size() * num_points;
  for (int i = 0; i < num_points; ++i) inverses[i] = 1, complement_inverses[i] = 1 / (1 - quadrature[i].t);
  int depth = 0;
  for (int node : out->steps) {
    if (node < 0) continue;
    depth = std::max(depth, out->splits[node].depth);
    const size_t ancestor_edge = out->splits[node].previous_edge;
    for (size_t edge = 2 * node + 1; edge <= 2 * node + size_t{2}; ++edge) {
      const int child = edge % 2 ? tree.left_child(node) : tree.right_child(node);
      const double output = child < 0 ? tree.LeafOutput(~child) : 1, z = edges_[edge].z;
      for (int i = 0; i < num_points; ++i) {
        const auto [t, weight] = quadrature[i];
        const double factor = z + t * (1 - z), ancestor_inverse = inverses[ancestor_edge * num_points + i],
                     ancestor_term = (1 - edges_[ancestor_edge].z) * ancestor_inverse;
        const double inverse = inverses[edge * num_points + i] = 1 / factor;
        points[(edge - 1) * num_points + i] = {
            factor * ancestor_inverse * output, z * (1 - t) * ancestor_inverse * output, edges_[edge].fraction * output,
            weight * ((1 - z) * inverse - ancestor_term), -weight * (complement_inverses[i] + ancestor_term)};
      }
    }
  }
  out->scratch_size = size_t{2} * (depth + 2) * num_points * kBatchSize;
}

ShapTreeCache::ShapTreeCache(const Model& model, const MissingValueEncoder& encoder) {
  constexpr size_t kBytesPerNode = sizeof(ShapSplit) + 3 * sizeof(int);
  ShapTreeBuilder builder(encoder);
  size_t num_bytes = 0;
  for (int index = 0; index < model.num_trees; ++index) {
    PreparedShapTree tree = {};
    builder.PrepareTree(model[index], &tree);
    num_bytes += sizeof(tree) + tree.points.size() * sizeof(ShapPoint) + tree.splits.size() * kBytesPerNode;
    if (num_bytes > kMaxCacheBytes) break;
    trees.push_back(std::move(tree));
  }
}

}  // namespace LightGBM::ema_fs
