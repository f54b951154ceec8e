// Predicts the rows of a CSV, TSV or LibSVM file and writes one line of results per row.
#ifndef EMA_FS_IO_TEXT_PREDICT_H_
#define EMA_FS_IO_TEXT_PREDICT_H_

#include <ema_fs/io/text/file_layout.h>
#include <ema_fs/predict/predictor.h>

namespace LightGBM::ema_fs::text {

struct PredictOptions {
  bool has_header, check_shape, precise_float_parser;
  EmptyRowMode empty_row_mode;
};

void PredictFile(const Boosting& model, const Predictor& predictor, const char* data_path, const char* result_path,
                 const PredictOptions& options);

}  // namespace LightGBM::ema_fs::text

#endif  // EMA_FS_IO_TEXT_PREDICT_H_
