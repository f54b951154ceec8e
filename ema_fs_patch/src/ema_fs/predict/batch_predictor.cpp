#include <ema_fs/predict/batch_predictor.h>

#include <ema_fs/common/execution_context.h>
#include <ema_fs/predict/tree_accessor.h>

#include <cmath>

namespace LightGBM::ema_fs {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double GetNextBelow(double value) { return std::nextafter(value, -kInfinity); }

// Fills `breakpoints`, in ascending order, with each value that the split sends to a different child than the next
// larger value. Returns whether the values up to the first breakpoint go left.
bool FindBreakpoints(const Tree& tree, int node, std::vector<double>* breakpoints) {
  breakpoints->clear();
  if (!tree.IsNumericalSplit(node)) {
    const auto [words, num_words] = TreeAccessor::GetCategoryBitset(tree, node);
    for (const double category : TreeAccessor::GetSetBitIndices(words, num_words)) {
      // A value is truncated toward 0 to obtain its category.
      const double lower_breakpoint = category == 0 ? -1 : GetNextBelow(category);
      !breakpoints->empty() && breakpoints->back() == lower_breakpoint ? breakpoints->pop_back()
                                                                       : breakpoints->push_back(lower_breakpoint);
      breakpoints->push_back(GetNextBelow(category + 1));
    }
    return false;
  }
  const double threshold = TreeAccessor::GetThreshold(tree, node);
  if (std::isnan(threshold)) return false;
  if (TreeAccessor::GetNodeMissingType(tree, node) != MissingType::Zero) {
    breakpoints->push_back(threshold);
    return true;
  }
  const auto goes_left = [&](double value) {
    return Tree::IsZero(value) ? TreeAccessor::IsDefaultLeft(tree, node) : value <= threshold;
  };
  double edges[] = {threshold, GetNextBelow(-kZeroThreshold), kZeroThreshold};
  std::sort(edges, edges + 3);
  for (double edge : edges) {
    const bool is_new = breakpoints->empty() || breakpoints->back() != edge;
    if (is_new && goes_left(edge) != goes_left(std::nextafter(edge, kInfinity))) breakpoints->push_back(edge);
  }
  return goes_left(-kInfinity);
}

}  // namespace

BatchPredictor::BatchPredictor(const ExecutionContext& execution, const Model& model, const UsedColumns& columns,
                               bool rounds_to_zero)
    : used_columns_(columns), num_trees_(model.num_trees), num_classes_(model.num_classes), columns_(columns.size()) {
  std::vector<double> breakpoints;
  for (int index = 0; index < num_trees_; ++index) {
    for (int node = 0; node < model[index].num_leaves() - 1; ++node) {
      FindBreakpoints(model[index], node, &breakpoints);
      std::vector<double>& edges = columns_[columns.GetIndex(model[index].split_feature(node))].edges;
      edges.insert(edges.end(), breakpoints.begin(), breakpoints.end());
    }
  }
  execution.ParallelFor(columns.size(), execution.GetNumThreadsForCost(1e3 * num_trees_), [&](int index, int) {
    std::vector<double>& edges = columns_[index].edges;
    std::sort(edges.begin(), edges.end());
    edges = {edges.begin(), std::unique(edges.begin(), edges.end())};
  });
  const auto get_code = [](const std::vector<double>& edges, double value) {
    return static_cast<uint32_t>(std::lower_bound(edges.begin(), edges.end(), value) - edges.begin());
  };

  for (int index = 0; index < num_trees_; ++index) {
    const Tree& tree = model[index];
    program_.AddTree(tree, [&](int node, TreeProgram::SplitCondition* condition) {
      condition->column = columns.GetIndex(tree.split_feature(node));
      const std::vector<double>& edges = columns_[condition->column].edges;
      const auto nan_code = static_cast<uint32_t>(edges.size() + 1);
      condition->num_codes = nan_code + 1;
      condition->left.clear();
      bool is_left = FindBreakpoints(tree, node, &breakpoints);
      uint32_t first = 0;
      for (double breakpoint : breakpoints) {
        const uint32_t last = get_code(edges, breakpoint);
        if (is_left) condition->left.push_back({first, last});
        first = last + 1;
        is_left = !is_left;
      }
      const bool nan_is_left = tree.IsNumericalSplit(node) && TreeAccessor::IsNanLeft(tree, node);
      if (is_left || nan_is_left) condition->left.push_back({is_left ? first : nan_code, nan_code - !nan_is_left});
    });
  }

  for (size_t plane = 0; plane < program_.planes().size(); ++plane)
    columns_[program_.planes()[plane].column].planes.push_back(static_cast<int>(plane));
  for (Column& column : columns_) {
    column.zero_code = get_code(column.edges, 0);
    // Moving an edge out of [-kZeroThreshold, kZeroThreshold] is equivalent to rounding the values in that range to 0.
    for (double& edge : column.edges) {
      if (rounds_to_zero && Tree::IsZero(edge)) edge = edge < 0 ? GetNextBelow(-kZeroThreshold) : kZeroThreshold;
    }
    const auto count = static_cast<int>(column.edges.size());
    edge_finders_.emplace_back(column.edges.data(), count, count + 1, kTreeProgramBlockRows);
  }
}

BatchPredictor::Worker::Worker(const BatchPredictor& predictor, const Input& input)
    : predictor_(predictor),
      input_(input),
      stride_(DivideRoundUp(std::min(kTreeProgramBlockRows, input.num_rows), 64) * 64),
      bytes_(predictor.program_.planes().size() * stride_) {
  for (size_t offset = 0; offset < bytes_.size(); offset += stride_) planes_.push_back(&bytes_[offset]);
}

void BatchPredictor::Worker::EncodeRows(RowSet rows) {
  input_.VisitColumns(predictor_.used_columns_, rows, [&](int index, ColumnValues column_values) {
    const Column& column = predictor_.columns_[index];
    const auto& planes = predictor_.program_.planes();
    if (column_values.positions) {
      for (int plane : column.planes)
        std::fill_n(&bytes_[plane * stride_], rows.count, planes[plane].EncodeByte(column.zero_code));
    }
    // With duplicate sparse entries, column_values.count can exceed the block size.
    for (data_size_t offset = 0; offset < column_values.count; offset += kTreeProgramBlockRows) {
      uint32_t codes[kTreeProgramBlockRows];
      const int count = std::min(kTreeProgramBlockRows, column_values.count - offset);
      predictor_.edge_finders_[index].FindBins(kernels_, column_values.values + offset, count, codes);
      for (int plane_index : column.planes) {
        const TreeProgram::Plane plane = planes[plane_index];
        uint8_t* __restrict bytes = &bytes_[plane_index * stride_];
        if (column_values.positions) {
          for (int i = 0; i < count; ++i) bytes[column_values.positions[offset + i]] = plane.EncodeByte(codes[i]);
        } else {
          kernels_.narrow_codes(codes, count, plane.base, bytes);
        }
      }
    }
  });
}

void BatchPredictor::Worker::PredictScores(RowSet rows, double* out) {
  // Each row's sum is loaded and stored once per kTreesPerPass trees.
  constexpr int kTreesPerPass = 4;
  static constexpr double kZeroOutputs[TreeProgram::kMaxLeaves] = {};
  EncodeRows(rows);
  const int num_classes = predictor_.num_classes_, count = rows.count;
  for (int class_id = 0; class_id < num_classes; ++class_id) {
    double sums[kTreeProgramBlockRows] = {};
    alignas(64) uint8_t slots[kTreesPerPass][kTreeProgramBlockRows] = {};
    for (int tree = class_id; tree < predictor_.num_trees_;) {
      const double* outputs[kTreesPerPass];
      for (int i = 0; i < kTreesPerPass; ++i, tree += num_classes) {
        outputs[i] = tree < predictor_.num_trees_ ? predictor_.program_.outputs(tree) : kZeroOutputs;
        if (tree < predictor_.num_trees_)
          predictor_.program_.EvaluateTree(kernels_, tree, planes_.data(), count, slots[i]);
      }
      for (int row = 0; row < count; ++row) {
        double sum = sums[row];
        for (int i = 0; i < kTreesPerPass; ++i) sum += outputs[i][slots[i][row]];
        sums[row] = sum;
      }
    }
    for (int row = 0; row < count; ++row) out[static_cast<size_t>(row) * num_classes + class_id] = sums[row];
  }
}

void BatchPredictor::Worker::PredictLeafIndices(RowSet rows, double* out) {
  // Enough trees to write whole cache lines of a row's output.
  constexpr int kTreesPerPass = 32;
  EncodeRows(rows);
  const size_t num_trees = predictor_.num_trees_;
  for (int first = 0; first < predictor_.num_trees_; first += kTreesPerPass) {
    alignas(64) uint8_t slots[kTreesPerPass][kTreeProgramBlockRows + 64];
    const uint8_t* leaves[kTreesPerPass];
    const int count = std::min(kTreesPerPass, predictor_.num_trees_ - first);
    for (int i = 0; i < count; ++i) {
      predictor_.program_.EvaluateTree(kernels_, first + i, planes_.data(), rows.count, slots[i]);
      leaves[i] = predictor_.program_.leaves(first + i);
    }
    for (data_size_t row = 0; row < rows.count; ++row) {
      for (int i = 0; i < count; ++i) out[row * num_trees + first + i] = leaves[i][slots[i][row]];
    }
  }
}

}  // namespace LightGBM::ema_fs
