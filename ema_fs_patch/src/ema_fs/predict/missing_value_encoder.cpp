#include <ema_fs/predict/missing_value_encoder.h>

#include <cmath>

namespace LightGBM::ema_fs {
namespace {

std::vector<uint8_t> FindUsedColumns(const Model& model) {
  std::vector<uint8_t> is_used(model.num_columns);
  for (int index = 0; index < model.num_trees; ++index) {
    const Tree& tree = model[index];
    for (int node = 0; node < tree.num_leaves() - 1; ++node) is_used[tree.split_feature(node)] = true;
    for (int leaf = 0; tree.is_linear() && leaf < tree.num_leaves(); ++leaf) {
      for (int column : TreeAccessor::GetLeafFeatures(tree, leaf)) is_used[column] = true;
    }
  }
  return is_used;
}

}  // namespace

MissingValueEncoder::MissingValueEncoder(const Model& model) : columns_(FindUsedColumns(model)) {
  for (int index = 0; index < model.num_trees; ++index) {
    for (int node = 0; node < model[index].num_leaves() - 1; ++node) {
      if (TreeAccessor::GetNodeMissingType(model[index], node) == MissingType::Zero) num_modes_ = kZeroLeft + 1;
    }
  }
}

void ReadRawValues(const Input& input, const UsedColumns& columns, RowSet rows, size_t stride, double* out) {
  input.GatherRows(columns, rows, stride, out);
  const int num_columns = columns.size();
  for (data_size_t row = 0; input.rounds_to_zero && row < rows.count; ++row, out += stride) {
    for (int i = 0; i < num_columns; ++i) out[i] = std::fabs(out[i]) <= kZeroThreshold ? 0 : out[i];
  }
}

void MissingValueEncoder::EncodeRows(const Input& input, RowSet rows, double* out) const {
  ReadRawValues(input, columns_, rows, size(), out);
  const size_t num_columns = columns_.size();
  for (data_size_t row = 0; row < rows.count; ++row, out += size()) {
    for (size_t i = 0; i < num_columns; ++i) out[kNanLeft * num_columns + i] = out[i] > -INFINITY ? out[i] : -INFINITY;
    for (size_t i = 0; num_modes_ > kZeroRight && i < num_columns; ++i) {
      const bool is_nonmissing = std::fabs(out[i]) > kZeroThreshold;
      out[kZeroRight * num_columns + i] = is_nonmissing ? out[i] : NAN;
      out[kZeroLeft * num_columns + i] = is_nonmissing ? out[i] : -INFINITY;
    }
    out[always_right_slot()] = NAN;
  }
}

}  // namespace LightGBM::ema_fs
