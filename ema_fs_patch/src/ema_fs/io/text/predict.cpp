#include <ema_fs/io/text/predict.h>

#include <ema_fs/common/execution_context.h>
#include <ema_fs/io/saving/save_file.h>
#include <ema_fs/io/text/row_parser.h>
#include <fmt/format.h>

#include <iterator>

namespace LightGBM::ema_fs::text {
namespace {

// Limits on the block of rows that a thread predicts in one call.
constexpr int64_t kMaxRowsPerBlock = 512, kMaxResultsPerBlock = 1 << 20;

}  // namespace

void PredictFile(const Boosting& model, const Predictor& predictor, const char* data_path, const char* result_path,
                 const PredictOptions& options) {
  const FileLayout layout(data_path, options.has_header);
  const std::vector<double> split_counts = model.FeatureImportance(0, 0);
  const std::vector<bool> is_used(split_counts.begin(), split_counts.end());
  const RowParser parser(
      layout, MapPredictionColumns(layout, model.FeatureNames(), is_used, model.LabelIdx(), options.check_shape),
      options.empty_row_mode, options.precise_float_parser);

  const auto predict_batch = [&](const std::vector<std::string>& rows) {
    const auto execution = ExecutionContext::FromProcessSettings();
    const int num_threads = execution.num_threads();
    std::vector<std::string> part_outputs(num_threads);
    execution.ParallelFor(num_threads, num_threads, [&](int part_index, int) {
      const auto [begin, end] = GetPartRange(rows.size(), part_index, num_threads);
      const int64_t num_results_per_row = predictor.num_outputs_per_row();
      const int block_size =
          static_cast<int>(std::clamp<int64_t>(kMaxResultsPerBlock / (num_results_per_row + 1), 1, kMaxRowsPerBlock));
      std::vector<SparseRow> block(block_size);
      std::vector<double> results(block_size * num_results_per_row);
      std::string output;
      for (int first_row = begin; first_row < end; first_row += block_size) {
        const int num_block_rows = std::min(block_size, end - first_row);
        for (int i = 0; i < num_block_rows; ++i) {
          double label;
          block[i].clear();
          parser.ParseOneLine(rows[first_row + i].c_str(), &block[i], &label);
        }
        predictor.Predict(ExecutionContext(1),
                          MakeParsedRowInput(block.data(), num_block_rows, predictor.num_columns()), results.data());
        for (int i = 0; i < num_block_rows; ++i) {
          for (int64_t k = 0; k < num_results_per_row; ++k) {
            fmt::format_to(std::back_inserter(output), "{}{:.17g}", k ? "\t" : "",
                           results[i * num_results_per_row + k]);
          }
          output += '\n';
        }
      }
      part_outputs[part_index] = std::move(output);
    });
    return part_outputs;
  };
  SaveFile(result_path, "prediction file", [&](BinaryWriter* writer) {
    bool has_rows = false;
    const auto write_batch = [&](const std::vector<std::string>& rows) {
      for (const std::string& output : predict_batch(rows)) writer->Write(output.data(), output.size());
      has_rows = true;
    };
    parser.RunWithErrorLocation([&] { parser.ForEachBatch([] { return true; }, write_batch); });
    if (!has_rows) ThrowParseError(data_path, 0, 0, "the file has no rows of data");
  });
}

}  // namespace LightGBM::ema_fs::text
