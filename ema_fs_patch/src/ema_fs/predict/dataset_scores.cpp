#include <ema_fs/predict/dataset_scores.h>

#include <ema_fs/common/buffer.h>
#include <ema_fs/common/execution_context.h>
#include <ema_fs/predict/tree_accessor.h>
#include <ema_fs/predict/tree_program.h>

#include <cstring>

namespace LightGBM::ema_fs {
namespace {

constexpr int kBlockRows = 4 * kTreeProgramBlockRows;

}  // namespace

void AddTreeScores(const Tree& tree, const Dataset& data, double* scores) {
  if (tree.is_linear() || tree.num_leaves() == 1 || tree.num_leaves() > TreeProgram::kMaxLeaves) {
    return tree.AddPredictionToScore(&data, data.num_data(), scores);
  }
  TreeProgram program;
  program.AddTree(tree, [&](int node, TreeProgram::SplitCondition* condition) {
    const InnerFeatureIndex inner_feature_index(tree.split_feature_inner(node));
    const BinFeature feature(data, inner_feature_index);
    *condition = {
        inner_feature_index, GetBinColumn(data, inner_feature_index).num_values,
        tree.IsNumericalSplit(node)
            ? feature.GetLeftRangesOfThreshold(tree.threshold_in_bin(node), TreeAccessor::IsDefaultLeft(tree, node))
            : feature.GetLeftRangesOfCategories(TreeAccessor::GetCategoryBins(tree, node))};
  });
  const std::vector<TreeProgram::Plane>& planes = program.planes();
  std::vector<BinColumn> columns;
  for (const TreeProgram::Plane& plane : planes) columns.push_back(GetBinColumn(data, InnerFeatureIndex(plane.column)));
  const Kernels& kernels = GetKernels();
  const auto execution = ExecutionContext::FromProcessSettings();

  execution.ParallelForRanges(data.num_data(), 0.5 + 0.03 * tree.num_leaves(), [&](data_size_t begin, data_size_t end) {
    std::vector<ColumnCursor> cursors;
    for (const BinColumn& column : columns) cursors.emplace_back(column, begin);
    Buffer<uint8_t> buffer((planes.size() + 1) * kBlockRows);
    uint8_t* slots = &buffer[planes.size() * kBlockRows];
    std::vector<const uint8_t*> bytes(planes.size());
    for (int count; begin < end; begin += count) {
      count = std::min(kBlockRows, end - begin);
      // The kernel loads whole SIMD vectors, so the last rows of a column are copied to avoid reading past its end.
      const bool is_at_end = data.num_data() - begin - count < 64 && count % 64 != 0;
      for (size_t i = 0; i < planes.size(); ++i) {
        uint8_t* plane_buffer = &buffer[i * kBlockRows];
        bytes[i] = columns[i].bits <= 8 ? cursors[i].ReadValues(count, plane_buffer) : plane_buffer;
        if (columns[i].bits > 8)
          cursors[i].ConvertValues(count, plane_buffer,
                                   [plane = planes[i]](uint32_t code) { return plane.EncodeByte(code); });
        if (is_at_end) bytes[i] = static_cast<uint8_t*>(std::memmove(plane_buffer, bytes[i], count));
      }
      program.EvaluateTree(kernels, 0, bytes.data(), count, slots);
      const double* outputs = program.outputs(0);
      for (int i = 0; i < count; ++i) scores[begin + i] += outputs[slots[i]];
    }
  });
}

}  // namespace LightGBM::ema_fs
