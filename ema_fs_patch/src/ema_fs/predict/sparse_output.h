#ifndef EMA_FS_PREDICT_SPARSE_OUTPUT_H_
#define EMA_FS_PREDICT_SPARSE_OUTPUT_H_

#include <ema_fs/predict/predictor.h>

#include <cstdint>

namespace LightGBM::ema_fs {

// The output arguments of LGBM_BoosterPredictSparseOutput: one CSR or CSC matrix per class, concatenated.
struct SparseOutput {
  bool is_csr;
  int indptr_type, data_type;
  int64_t* lengths;  // of `values` and of `indptr`
  void** indptr;
  int32_t** indices;
  void** values;
};

// Every row has an entry for each column that the trees of its class split on. The arrays are allocated with `new[]`.
void PredictSparseContributions(const ExecutionContext& execution, const Predictor& predictor, const Input& input,
                                const SparseOutput& out);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_PREDICT_SPARSE_OUTPUT_H_
