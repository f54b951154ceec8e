#ifndef EMA_FS_PREDICT_EXPLAINER_H_
#define EMA_FS_PREDICT_EXPLAINER_H_

#include <ema_fs/predict/interrupt.h>
#include <ema_fs/predict/shap_tree.h>

namespace LightGBM::ema_fs {

// Per-thread state for computing TreeSHAP values by quadrature (arXiv:2605.04497).
//
// For one column on the path to a leaf, let z be the fraction of training rows that satisfy the column's splits, and
// let o be 1 if the explained row satisfies them and 0 otherwise. With f(t) = z + t (o - z), the leaf contributes to
// the column's SHAP value its output times the integral over [0, 1] of (o - z) / f times the product of f over all
// columns. For D columns the integrand is a polynomial of degree below D, so ceil(D / 2) Gauss-Legendre points are
// exact.
class Explainer {
 public:
  Explainer(const Model& model, const MissingValueEncoder& encoder, const std::vector<PreparedShapTree>& cached_trees,
            InterruptPoller* interrupt_poller)
      : model_(model),
        encoder_(encoder),
        cached_trees_(cached_trees),
        interrupt_poller_(interrupt_poller),
        builder_(encoder) {}

  // Loads and encodes the consecutive rows to explain.
  void LoadRows(const Input& input, RowSet rows);

  // Computes the SHAP values of the loaded rows for `class_id`, and returns the expected value of that class.
  double ComputeShapValues(int class_id);

  double shap_value(data_size_t row, int column_index) const {
    return shap_values_[(static_cast<size_t>(row / kBatchSize) * encoder_.columns().size() + column_index) *
                            kBatchSize +
                        row % kBatchSize];
  }

 private:
  const Model& model_;
  const MissingValueEncoder& encoder_;
  const std::vector<PreparedShapTree>& cached_trees_;
  InterruptPoller* interrupt_poller_;
  const Kernels& kernels_ = GetKernels();
  ShapTreeBuilder builder_;
  PreparedShapTree uncached_tree_ = {};
  int num_groups_ = 0;  // a group has kBatchSize rows
  Buffer<double> row_major_values_, values_, shap_values_, scratch_;
  Buffer<uint8_t> masks_;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_PREDICT_EXPLAINER_H_
