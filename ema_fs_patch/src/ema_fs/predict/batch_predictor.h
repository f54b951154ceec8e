#ifndef EMA_FS_PREDICT_BATCH_PREDICTOR_H_
#define EMA_FS_PREDICT_BATCH_PREDICTOR_H_

#include <ema_fs/common/buffer.h>
#include <ema_fs/common/execution_context.h>
#include <ema_fs/data/binning/edges.h>
#include <ema_fs/predict/input.h>
#include <ema_fs/predict/model.h>
#include <ema_fs/predict/tree_program.h>

namespace LightGBM::ema_fs {

// Predicts blocks of rows: bins them by the model's thresholds, then evaluates a TreeProgram on the bin codes.
class BatchPredictor {
 public:
  // `columns` must outlive this object.
  BatchPredictor(const ExecutionContext& execution, const Model& model, const UsedColumns& columns,
                 bool rounds_to_zero);

  // Per-thread state. Each call takes up to kTreeProgramBlockRows consecutive rows and writes `out` in row-major order.
  class Worker {
   public:
    Worker(const BatchPredictor& predictor, const Input& input);

    void PredictScores(RowSet rows, double* out);
    void PredictLeafIndices(RowSet rows, double* out);

   private:
    void EncodeRows(RowSet rows);

    const BatchPredictor& predictor_;
    const Input& input_;
    const Kernels& kernels_ = GetKernels();
    size_t stride_;
    Buffer<uint8_t> bytes_;
    std::vector<const uint8_t*> planes_;
  };

 private:
  struct Column {
    std::vector<double> edges;  // a value's code is the number of edges below it; NaN has the last code
    std::vector<int> planes;
    uint32_t zero_code;
  };

  const UsedColumns& used_columns_;
  int num_trees_, num_classes_;
  std::vector<Column> columns_;         // indexed like used_columns_
  std::vector<BinEdges> edge_finders_;  // indexed like used_columns_
  TreeProgram program_;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_PREDICT_BATCH_PREDICTOR_H_
