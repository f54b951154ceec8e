// The prediction functions of LightGBM's C API.
#include <ema_fs/c_api/prediction_call.h>
#include <ema_fs/c_api/results.h>
#include <ema_fs/data/binning/arrow_table.h>
#include <ema_fs/data/binning/column_table.h>
#include <ema_fs/data/binning/sparse_table.h>
#include <ema_fs/data/binning/types.h>
#include <ema_fs/predict/sparse_output.h>

#include <application/predictor.hpp>
#include <arrow/array.hpp>

namespace LightGBM::ema_fs {
namespace {

struct FastPredictionCall : PredictionCall {
  int data_type, num_columns;
};

int CheckNumColumnsInRange(int64_t num_columns) {
  if (num_columns <= 0 || num_columns >= INT32_MAX) {
    Log::Fatal("The number of columns should be from 1 to 2,147,483,646");
  }
  return static_cast<int>(num_columns);
}

template <typename Body>
void RunWithCsrInput(const CompressedMatrix& matrix, int64_t num_rows, int64_t num_columns, Body body) {
  DispatchSparseTypes(matrix.indptr_type, matrix.values_type, [&](auto start, auto value) {
    const auto* starts = static_cast<const decltype(start)*>(matrix.indptr);
    const auto* values = static_cast<const decltype(value)*>(matrix.values);
    body(SparseRowInput(static_cast<data_size_t>(num_rows), CheckNumColumnsInRange(num_columns), false,
                        [=](data_size_t row, auto add_entry) {
                          for (auto entry = starts[row]; entry < starts[row + 1]; ++entry) {
                            add_entry(matrix.indices[entry], values[entry]);
                          }
                        }));
  });
}

void PredictCsr(const PredictionCall& call, const CompressedMatrix& matrix, int64_t num_rows, int64_t num_columns,
                int64_t* out_len, double* out) {
  RunWithCsrInput(matrix, num_rows, num_columns, [&](const Input& input) { call.Predict(input, out_len, out); });
}

TableInput MakeCscInput(const CompressedMatrix& matrix, int64_t num_rows, int64_t num_columns) {
  return {CreateCscTable(matrix, static_cast<data_size_t>(num_rows), static_cast<int>(num_columns)), true};
}

TableInput MakeArrowInput(ArrowChunkedArray* array) {
  return {CreateArrowTable(array->schema(), array->chunks()), false};
}

FastConfigHandle CreateFastCall(const PredictionCall& call, int data_type, int64_t num_columns) {
  call.RunWithPredictor(CheckNumColumnsInRange(num_columns), [](const ExecutionContext&, const Predictor&) {});
  return new FastPredictionCall{call, data_type, static_cast<int>(num_columns)};
}

}  // namespace

LIGHTGBM_C_EXPORT int LGBM_BoosterPredictForFile(BoosterHandle handle, const char* data_filename, int data_has_header,
                                                 int predict_type, int start_iteration, int num_iteration,
                                                 const char* parameter, const char* result_filename) {
  return TranslateExceptions([&] {
    const Config config = ParsePredictionConfig(parameter);
    OMP_SET_NUM_THREADS(config.num_threads);
    ReadBooster(handle, [&](const Boosting& model) {
      using text::EmptyRowMode;
      LightGBM::Predictor(&model, start_iteration, num_iteration, predict_type == C_API_PREDICT_RAW_SCORE,
                          predict_type == C_API_PREDICT_LEAF_INDEX, predict_type == C_API_PREDICT_CONTRIB,
                          config.pred_early_stop, config.pred_early_stop_freq, config.pred_early_stop_margin)
          .Predict(data_filename, result_filename, data_has_header > 0, config.predict_disable_shape_check,
                   config.precise_float_parser,
                   config.task == TaskType::KRefitTree ? EmptyRowMode::kSkip : EmptyRowMode::kKeep);
    });
  });
}

LIGHTGBM_C_EXPORT int LGBM_BoosterPredictForMat(BoosterHandle handle, const void* data, int data_type, int32_t nrow,
                                                int32_t ncol, int is_row_major, int predict_type, int start_iteration,
                                                int num_iteration, const char* parameter, int64_t* out_len,
                                                double* out_result) {
  return TranslateExceptions([&] {
    PredictionCall(handle, predict_type, start_iteration, num_iteration, parameter)
        .Predict(MatrixInput(data, data_type, nrow, ncol, is_row_major), out_len, out_result);
  });
}

LIGHTGBM_C_EXPORT int LGBM_BoosterPredictForMatSingleRow(BoosterHandle handle, const void* data, int data_type,
                                                         int ncol, int is_row_major, int predict_type,
                                                         int start_iteration, int num_iteration, const char* parameter,
                                                         int64_t* out_len, double* out_result) {
  return LGBM_BoosterPredictForMat(handle, data, data_type, 1, ncol, is_row_major, predict_type, start_iteration,
                                   num_iteration, parameter, out_len, out_result);
}

LIGHTGBM_C_EXPORT int LGBM_BoosterPredictForMats(BoosterHandle handle, const void** data, int data_type, int32_t nrow,
                                                 int32_t ncol, int predict_type, int start_iteration, int num_iteration,
                                                 const char* parameter, int64_t* out_len, double* out_result) {
  return TranslateExceptions([&] {
    DispatchValueType(data_type, [&](auto value) {
      const SparseRowInput input(nrow, ncol, true, [=](data_size_t row, auto add_entry) {
        for (int column = 0; column < ncol; ++column) {
          add_entry(column, static_cast<const decltype(value)*>(data[row])[column]);
        }
      });
      PredictionCall(handle, predict_type, start_iteration, num_iteration, parameter)
          .Predict(input, out_len, out_result);
    });
  });
}

LIGHTGBM_C_EXPORT int LGBM_EmaFsPredictForColumns(BoosterHandle handle, const int64_t* columns, int32_t nrow,
                                                  int32_t ncol, int predict_type, int start_iteration,
                                                  int num_iteration, const char* parameter, int64_t* out_len,
                                                  double* out_result) {
  return TranslateExceptions([&] {
    const TableInput input(CreateColumnTable(reinterpret_cast<const StridedColumn*>(columns), nrow, ncol), true);
    PredictionCall(handle, predict_type, start_iteration, num_iteration, parameter).Predict(input, out_len, out_result);
  });
}

LIGHTGBM_C_EXPORT int LGBM_BoosterPredictForCSR(BoosterHandle handle, const void* indptr, int indptr_type,
                                                const int32_t* indices, const void* data, int data_type,
                                                int64_t nindptr, int64_t, int64_t num_col, int predict_type,
                                                int start_iteration, int num_iteration, const char* parameter,
                                                int64_t* out_len, double* out_result) {
  return TranslateExceptions([&] {
    PredictCsr(PredictionCall(handle, predict_type, start_iteration, num_iteration, parameter),
               {indptr, indptr_type, indices, data, data_type}, nindptr - 1, num_col, out_len, out_result);
  });
}

LIGHTGBM_C_EXPORT int LGBM_BoosterPredictForCSRSingleRow(BoosterHandle handle, const void* indptr, int indptr_type,
                                                         const int32_t* indices, const void* data, int data_type,
                                                         int64_t, int64_t, int64_t num_col, int predict_type,
                                                         int start_iteration, int num_iteration, const char* parameter,
                                                         int64_t* out_len, double* out_result) {
  return LGBM_BoosterPredictForCSR(handle, indptr, indptr_type, indices, data, data_type, 2, 0, num_col, predict_type,
                                   start_iteration, num_iteration, parameter, out_len, out_result);
}

LIGHTGBM_C_EXPORT int LGBM_BoosterPredictForCSC(BoosterHandle handle, const void* indptr, int indptr_type,
                                                const int32_t* indices, const void* data, int data_type,
                                                int64_t nindptr, int64_t, int64_t num_row, int predict_type,
                                                int start_iteration, int num_iteration, const char* parameter,
                                                int64_t* out_len, double* out_result) {
  return TranslateExceptions([&] {
    PredictionCall(handle, predict_type, start_iteration, num_iteration, parameter)
        .Predict(MakeCscInput({indptr, indptr_type, indices, data, data_type}, num_row, nindptr - 1), out_len,
                 out_result);
  });
}

LIGHTGBM_C_EXPORT int LGBM_BoosterPredictSparseOutput(BoosterHandle handle, const void* indptr, int indptr_type,
                                                      const int32_t* indices, const void* data, int data_type,
                                                      int64_t nindptr, int64_t, int64_t num_col_or_row,
                                                      int predict_type, int start_iteration, int num_iteration,
                                                      const char* parameter, int matrix_type, int64_t* out_len,
                                                      void** out_indptr, int32_t** out_indices, void** out_data) {
  return TranslateExceptions([&] {
    const bool is_csr = matrix_type == C_API_MATRIX_TYPE_CSR;
    if (!is_csr && matrix_type != C_API_MATRIX_TYPE_CSC) {
      Log::Fatal("matrix_type must be C_API_MATRIX_TYPE_CSR or C_API_MATRIX_TYPE_CSC");
    }
    if (predict_type != C_API_PREDICT_CONTRIB) Log::Fatal("Sparse output requires predict_type=C_API_PREDICT_CONTRIB");
    const PredictionCall call(handle, predict_type, start_iteration, num_iteration, parameter);
    const auto predict_contributions = [&](const Input& input) {
      call.RunWithPredictor(input.num_columns, [&](const ExecutionContext& execution, const Predictor& predictor) {
        PredictSparseContributions(execution, predictor, input,
                                   {is_csr, indptr_type, data_type, out_len, out_indptr, out_indices, out_data});
      });
    };
    const CompressedMatrix matrix = {indptr, indptr_type, indices, data, data_type};
    is_csr ? RunWithCsrInput(matrix, nindptr - 1, num_col_or_row, predict_contributions)
           : predict_contributions(MakeCscInput(matrix, num_col_or_row, nindptr - 1));
  });
}

LIGHTGBM_C_EXPORT int LGBM_BoosterPredictForArrow(BoosterHandle handle, int64_t n_chunks, ArrowArray* chunks,
                                                  ArrowSchema* schema, int predict_type, int start_iteration,
                                                  int num_iteration, const char* parameter, int64_t* out_len,
                                                  double* out_result) {
  return TranslateExceptions([&] {
    ArrowChunkedArray array(n_chunks, chunks, schema);
    PredictionCall(handle, predict_type, start_iteration, num_iteration, parameter)
        .Predict(MakeArrowInput(&array), out_len, out_result);
  });
}

LIGHTGBM_C_EXPORT int LGBM_BoosterPredictForArrowStream(BoosterHandle handle, ArrowArrayStream* stream,
                                                        int predict_type, int start_iteration, int num_iteration,
                                                        const char* parameter, int64_t* out_len, double* out_result) {
  return TranslateExceptions([&] {
    ArrowChunkedArray array(stream);
    PredictionCall(handle, predict_type, start_iteration, num_iteration, parameter)
        .Predict(MakeArrowInput(&array), out_len, out_result);
  });
}

LIGHTGBM_C_EXPORT int LGBM_BoosterPredictForMatSingleRowFastInit(BoosterHandle handle, int predict_type,
                                                                 int start_iteration, int num_iteration, int data_type,
                                                                 int32_t ncol, const char* parameter,
                                                                 FastConfigHandle* out) {
  return TranslateExceptions([&] {
    *out = CreateFastCall(PredictionCall(handle, predict_type, start_iteration, num_iteration, parameter), data_type,
                          ncol);
  });
}

LIGHTGBM_C_EXPORT int LGBM_BoosterPredictForCSRSingleRowFastInit(BoosterHandle handle, int predict_type,
                                                                 int start_iteration, int num_iteration, int data_type,
                                                                 int64_t ncol, const char* parameter,
                                                                 FastConfigHandle* out) {
  return TranslateExceptions([&] {
    *out = CreateFastCall(PredictionCall(handle, predict_type, start_iteration, num_iteration, parameter), data_type,
                          ncol);
  });
}

LIGHTGBM_C_EXPORT int LGBM_BoosterPredictForMatSingleRowFast(FastConfigHandle handle, const void* data,
                                                             int64_t* out_len, double* out_result) {
  return TranslateExceptions([&] {
    const auto& call = *static_cast<FastPredictionCall*>(handle);
    call.Predict(MatrixInput(data, call.data_type, 1, call.num_columns, 1), out_len, out_result);
  });
}

LIGHTGBM_C_EXPORT int LGBM_BoosterPredictForCSRSingleRowFast(FastConfigHandle handle, const void* indptr,
                                                             int indptr_type, const int32_t* indices, const void* data,
                                                             int64_t, int64_t, int64_t* out_len, double* out_result) {
  return TranslateExceptions([&] {
    const auto& call = *static_cast<FastPredictionCall*>(handle);
    PredictCsr(call, {indptr, indptr_type, indices, data, call.data_type}, 1, call.num_columns, out_len, out_result);
  });
}

LIGHTGBM_C_EXPORT int LGBM_FastConfigFree(FastConfigHandle handle) {
  return TranslateExceptions([&] { delete static_cast<FastPredictionCall*>(handle); });
}

}  // namespace LightGBM::ema_fs
