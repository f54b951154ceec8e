#include <ema_fs/predict/explainer.h>

#include <ema_fs/common/execution_context.h>

#include <algorithm>

namespace LightGBM::ema_fs {

void Explainer::LoadRows(const Input& input, RowSet rows) {
  num_groups_ = DivideRoundUp(rows.count, kBatchSize);
  const size_t num_slots = encoder_.size();
  double *row_major_values = EnsureSize(&row_major_values_, kBatchSize * num_slots),
         *values = EnsureSize(&values_, num_groups_ * kBatchSize * num_slots);
  for (data_size_t offset = 0; offset < rows.count; offset += kBatchSize) {
    const int count = std::min(kBatchSize, rows.count - offset);
    encoder_.EncodeRows(input, {nullptr, rows.begin + offset, count}, row_major_values);
    for (size_t slot = 0; slot < num_slots; ++slot) {
      for (int i = 0; i < kBatchSize; ++i) *values++ = row_major_values[std::min(i, count - 1) * num_slots + slot];
    }
  }
}

double Explainer::ComputeShapValues(int class_id) {
  const size_t values_per_group = encoder_.columns().size() * size_t{kBatchSize};
  double* shap_values = EnsureSize(&shap_values_, num_groups_ * values_per_group);
  std::fill_n(shap_values, num_groups_ * values_per_group, 0);
  double expected_value = 0;
  for (int index = class_id; index < model_.num_trees; index += model_.num_classes) {
    if (num_groups_ > 1) interrupt_poller_->Poll();
    const Tree& tree = model_[index];
    const bool is_cached = static_cast<size_t>(index) < cached_trees_.size();
    if (!is_cached) builder_.PrepareTree(tree, &uncached_tree_);
    const PreparedShapTree& prepared = is_cached ? cached_trees_[index] : uncached_tree_;
    expected_value += prepared.expected_output;
    const int num_splits = static_cast<int>(prepared.slots.size());
    if (num_splits == 0) continue;
    const uint32_t* slots = prepared.slots.data();
    uint8_t *left_masks = EnsureSize(&masks_, 3 * num_splits + size_t{1}), *path_masks = left_masks + num_splits;
    double* scratch = EnsureSize(&scratch_, prepared.scratch_size);
    for (int group = 0; group < num_groups_; ++group) {
      const double* values = &values_[group * encoder_.size() * kBatchSize];
      kernels_.compare_rows(values, slots, TreeAccessor::GetThresholds(tree), num_splits, left_masks);
      for (int node : prepared.categorical_nodes) {
        left_masks[node] = 0;
        for (int i = 0; i < kBatchSize; ++i)
          left_masks[node] |=
              IsInCategorySet(TreeAccessor::GetCategoryBitset(tree, node), values[size_t{slots[node]} * kBatchSize + i])
              << i;
      }
      kernels_.compute_shap_values(prepared.view(), left_masks, path_masks, scratch,
                                   shap_values + group * values_per_group);
    }
  }
  return expected_value;
}

}  // namespace LightGBM::ema_fs
