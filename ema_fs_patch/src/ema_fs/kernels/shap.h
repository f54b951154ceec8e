// The tree traversal of quadrature TreeSHAP (see predict/explainer.h), with one row per SIMD lane.
#ifndef EMA_FS_KERNELS_SHAP_H_
#define EMA_FS_KERNELS_SHAP_H_

#include <ema_fs/kernels/kernels.h>
#include <ema_fs/kernels/simd_ops.h>

namespace LightGBM::ema_fs {
namespace {

constexpr int kVectorsPerBatch = kBatchSize / kDoubleLanes;

// Expands the bits of a byte to lane masks.
struct RowMask {
  explicit RowMask(uint8_t bits) {
    constexpr int64_t kLaneBits[kBatchSize] = {1, 2, 4, 8, 16, 32, 64, 128};
    for (int vector_index = 0; vector_index < kVectorsPerBatch; ++vector_index) {
      const auto lane_bits = Load<Lanes<int64_t>>(kLaneBits + vector_index * kDoubleLanes);
      lanes[vector_index] = (BroadcastScalar<Lanes<int64_t>>(int64_t{bits}) & lane_bits) == lane_bits;
    }
  }

  Doubles SelectLanes(int vector_index, Doubles if_set, Doubles if_clear) const {
    return lanes[vector_index] < 0 ? if_set : if_clear;
  }

  Lanes<int64_t> lanes[kVectorsPerBatch];
};

void CompareRows(const double* values, const uint32_t* slots, const double* thresholds, int count,
                 uint8_t* __restrict left_masks) {
  for (int i = 0; i < count; ++i) {
    unsigned bits = 0;
    for (int first_lane = 0; first_lane < kBatchSize; first_lane += kDoubleLanes) {
      bits |= CompareLessEqual(Load<Doubles>(values + size_t{slots[i]} * kBatchSize + first_lane),
                               BroadcastScalar<Doubles>(thresholds[i]))
              << first_lane;
    }
    left_masks[i] = static_cast<uint8_t>(bits);
  }
}

// On entry to a node, its slot in `scratch` contains the product of the factors on its path. On exit, it contains the
// sum of those products over the node's leaves.
void ComputeShapValues(const ShapTree& input_tree, const uint8_t* left_masks, uint8_t* satisfied_masks, double* scratch,
                       double* shap_values) {
  const ShapTree tree = input_tree;
  const size_t num_points = tree.num_points, node_size = num_points * kBatchSize;
  for (size_t i = 0; i < node_size; ++i) scratch[i] = 1;
  satisfied_masks[0] = 255;
  for (const int* step = tree.traversal; step != tree.traversal + tree.num_steps; ++step) {
    const size_t split_index = *step < 0 ? ~*step : *step;
    const ShapSplit split = tree.splits[split_index];
    double *node_values = scratch + (2 * split.depth + split.side) * node_size,
           *left_values = scratch + 2 * (split.depth + 1) * node_size, *right_values = left_values + node_size;
    const ShapPoint *left_points = tree.points + 2 * split_index * num_points, *right_points = left_points + num_points;
    const uint8_t satisfied_mask = satisfied_masks[split.previous_edge];
    const RowMask goes_left(left_masks[split_index]), is_satisfied(satisfied_mask);
    if (*step >= 0) {
      satisfied_masks[2 * split_index + 1] = satisfied_mask & left_masks[split_index];
      satisfied_masks[2 * split_index + 2] = satisfied_mask & ~left_masks[split_index];
      const auto store_child_products = [&](auto select_factor) {
        for (size_t point = 0; point < num_points; ++point) {
          const ShapPoint left_point = left_points[point], right_point = right_points[point];
#pragma GCC unroll 4
          for (int vector_index = 0; vector_index < kVectorsPerBatch; ++vector_index) {
            const size_t offset = point * kBatchSize + vector_index * kDoubleLanes;
            const Doubles product = Load<Doubles>(node_values + offset);
            Store(product * select_factor(vector_index,
                                          goes_left.SelectLanes(vector_index,
                                                                BroadcastScalar<Doubles>(left_point.factor_satisfied),
                                                                BroadcastScalar<Doubles>(left_point.factor_violated)),
                                          left_point.factor_already_violated),
                  left_values + offset);
            Store(product * select_factor(vector_index,
                                          goes_left.SelectLanes(vector_index,
                                                                BroadcastScalar<Doubles>(right_point.factor_violated),
                                                                BroadcastScalar<Doubles>(right_point.factor_satisfied)),
                                          right_point.factor_already_violated),
                  right_values + offset);
          }
        }
      };
      if (split.previous_edge == 0) {
        store_child_products([](int, Doubles factor, double) { return factor; });
      } else {
        store_child_products([&](int vector_index, Doubles factor, double already_violated_factor) {
          return is_satisfied.SelectLanes(vector_index, factor, BroadcastScalar<Doubles>(already_violated_factor));
        });
      }
      continue;
    }
    Doubles left_contribution[kVectorsPerBatch] = {}, right_contribution[kVectorsPerBatch] = {};
    for (size_t point = 0; point < num_points; ++point) {
      const ShapPoint left_point = left_points[point], right_point = right_points[point];
#pragma GCC unroll 4
      for (int vector_index = 0; vector_index < kVectorsPerBatch; ++vector_index) {
        const size_t offset = point * kBatchSize + vector_index * kDoubleLanes;
        const Doubles left_sum = Load<Doubles>(left_values + offset), right_sum = Load<Doubles>(right_values + offset);
        Store(left_sum + right_sum, node_values + offset);
        left_contribution[vector_index] +=
            left_sum * left_point.contribution_satisfied + right_sum * right_point.contribution_violated;
        right_contribution[vector_index] +=
            left_sum * left_point.contribution_violated + right_sum * right_point.contribution_satisfied;
      }
    }
#pragma GCC unroll 4
    for (int vector_index = 0; vector_index < kVectorsPerBatch; ++vector_index) {
      double* shap_value =
          shap_values + static_cast<size_t>(split.column_index) * kBatchSize + vector_index * kDoubleLanes;
      Store(Load<Doubles>(shap_value) +
                is_satisfied.SelectLanes(vector_index,
                                         goes_left.SelectLanes(vector_index, left_contribution[vector_index],
                                                               right_contribution[vector_index]),
                                         Doubles{}),
            shap_value);
    }
  }
}

}  // namespace
}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_KERNELS_SHAP_H_
