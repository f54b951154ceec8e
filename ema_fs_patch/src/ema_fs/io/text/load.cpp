// Loads a CSV, TSV or LibSVM file into a Dataset. It consumes the same random number sequence as LightGBM's loader,
// which is still used for custom parsers, so it selects the same rows for each rank and for bin construction.
#include <LightGBM/dataset_loader.h>
#include <ema_fs/data/binning/push.h>
#include <ema_fs/io/text/parsed_columns.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <utility>

namespace LightGBM {

void CheckSampleSize(size_t sample_cnt, size_t num_data);

namespace ema_fs::text {
namespace {

// Assigns rows, or whole queries, to ranks at random.
class RankAssigner {
 public:
  RankAssigner(const Metadata& metadata, Random* random, int rank, int num_ranks)
      : metadata_(metadata), random_(random), rank_(rank), num_ranks_(num_ranks) {}

  // Must be called once for every row, in order.
  bool IsLocalRow(data_size_t row_index) {
    const data_size_t* boundaries = metadata_.query_boundaries();
    // Rows after the last query are reported as an error later, once the row count is known.
    if (!boundaries || (next_query_index_ < metadata_.num_queries() && row_index >= boundaries[next_query_index_])) {
      is_local_ = random_->NextShort(0, num_ranks_) == rank_;
      while (boundaries && next_query_index_ < metadata_.num_queries() && row_index >= boundaries[next_query_index_]) {
        ++next_query_index_;
      }
    }
    return is_local_;
  }

 private:
  const Metadata& metadata_;
  Random* random_;
  int rank_, num_ranks_;
  data_size_t next_query_index_ = 0;
  bool is_local_ = false;
};

// Receives rows in order and stores their features, labels, weights, query ids and, for continued training, the scores
// of the initial model.
class DatasetWriter {
 public:
  DatasetWriter(const RowParser& parser, const PredictFunction& predict, int num_class, Dataset* dataset,
                Metadata* metadata)
      : parser_(parser), predict_(predict), num_class_(num_class), dataset_(dataset), metadata_(metadata) {
    metadata->Init(dataset->num_data(), parser.column_mapping().weight_index, parser.column_mapping().query_index);
    if (predict) scores_.resize(static_cast<size_t>(dataset->num_data()) * num_class);
  }

  // Parses the next rows and stores their metadata. PushParsedRows stores their features.
  ParsedColumns* ParseLines(const std::string* lines, size_t num_lines, int max_num_columns) {
    if (next_row_index_ + num_lines > static_cast<size_t>(dataset_->num_data())) {
      Log::Fatal("The data file changed while it was being read");
    }
    columns_.ParseLines(parser_, lines, num_lines, max_num_columns,
                        [&](size_t i, double label, const SparseFeatures& features) {
                          SetMetadata(static_cast<data_size_t>(next_row_index_ + i), label, features);
                        });
    return &columns_;
  }

  // Bins the rows of the latest ParseLines call and adds them to the Dataset.
  void PushParsedRows() {
    if (next_row_index_ == 0 && dataset_->has_raw()) dataset_->ResizeRaw(dataset_->num_data());
    PushRows(*columns_.GetTableView(dataset_->num_total_features()), next_row_index_, dataset_);
    next_row_index_ += columns_.num_rows;
  }

  void AddLines(const std::vector<std::string>& lines) {
    for (size_t first_line = 0, end_line = 0; first_line < lines.size(); first_line = end_line) {
      for (size_t num_bytes = 0; end_line < lines.size() && num_bytes < RowParser::kBatchBytes;) {
        num_bytes += lines[end_line++].size();
      }
      ParseLines(&lines[first_line], end_line - first_line, dataset_->num_total_features());
      PushParsedRows();
    }
  }

  void FinishLoad() {
    metadata_->model_scores = std::move(scores_);
    columns_ = {};
    dataset_->FinishLoad();
  }

 private:
  void SetMetadata(data_size_t row_index, double label, const SparseFeatures& features) {
    metadata_->SetLabelAt(row_index, static_cast<label_t>(label));
    const ColumnMapping& mapping = parser_.column_mapping();
    if (mapping.weight_index >= 0 || mapping.query_index >= 0) {
      for (const auto& [feature_index, value] : features) {
        if (feature_index == mapping.weight_index) metadata_->SetWeightAt(row_index, static_cast<label_t>(value));
        if (feature_index != mapping.query_index) continue;
        if (!(std::fabs(value) <= INT32_MAX)) {
          Log::Fatal("Query id %.0f exceeds the int32 range. Renumber the queries", value);
        }
        metadata_->SetQueryAt(row_index, static_cast<data_size_t>(value));
      }
    }
    if (!predict_) return;
    std::vector<double> scores(num_class_);
    predict_(features, scores.data());
    for (size_t k = 0; k < scores.size(); ++k) scores_[k * dataset_->num_data() + row_index] = scores[k];
  }

  const RowParser& parser_;
  const PredictFunction& predict_;
  const int num_class_;
  Dataset* dataset_;
  Metadata* metadata_;
  std::vector<double> scores_;
  ParsedColumns columns_;
  data_size_t next_row_index_ = 0;
};

}  // namespace
}  // namespace ema_fs::text

data_size_t DatasetLoader::LoadText(const char* filename, const Dataset* reference, int rank, int num_machines,
                                    std::vector<data_size_t>* used_data_indices, Dataset* dataset) {
  using namespace ema_fs::text;
  const FileLayout layout(filename, config_.header);
  const ColumnRoles roles{label_idx_, weight_idx_, group_idx_, ignore_features_};
  std::vector<bool> is_used;
  for (int i = 0; reference && i < reference->num_total_features(); ++i) {
    is_used.push_back(reference->InnerFeatureIndex(i) >= 0);
  }
  const ColumnRoleParams role_params{config_.label_column, config_.weight_column, config_.group_column};
  const RowParser parser(layout,
                         reference
                             ? MapValidationColumns(layout, roles, role_params, reference->feature_names(), is_used)
                             : MapTrainingColumns(layout, roles),
                         EmptyRowMode::kSkip, config_.precise_float_parser);
  if (!reference && !config_.header && !layout.is_libsvm()) {
    feature_names_ = MakeDefaultFeatureNames(layout, parser.NumFeatures());
  }
  if (reference) dataset->categories = reference->categories;
  dataset->data_filename_ = filename;
  dataset->label_idx_ = label_idx_;
  dataset->metadata_.Init(filename);

  // The first pass stores this rank's rows or, with two_round, a reservoir sample of them.
  const bool partitions_rows = num_machines > 1 && !config_.pre_partition;
  const size_t sample_size = reference ? 0 : config_.bin_construct_sample_cnt;
  RankAssigner rank_assigner(dataset->metadata_, &random_, rank, num_machines);
  std::vector<std::string> rows;
  data_size_t num_global_rows = 0, num_local_rows = 0;
  parser.ForEachRow([&](int64_t, std::string_view row) {
    const data_size_t row_index = num_global_rows++;
    if (partitions_rows && !rank_assigner.IsLocalRow(row_index)) return true;
    if (partitions_rows) used_data_indices->push_back(row_index);
    ++num_local_rows;
    if (!config_.two_round || rows.size() < sample_size) {
      rows.emplace_back(row);
    } else if (const size_t sample_index = reference ? 0 : random_.NextInt(0, num_local_rows);
               sample_index < sample_size) {
      rows[sample_index] = row;
    }
    return true;
  });
  if (num_local_rows == 0) {
    ThrowParseError(
        filename, 0, 0,
        num_global_rows ? "the file has too few rows to assign one to every machine" : "the file has no rows of data");
  }
  dataset->num_data_ = num_local_rows;

  parser.RunWithErrorLocation([&] {
    DatasetWriter writer(parser, predict_fun_, num_class_, dataset, &dataset->metadata_);
    if (!reference) CheckSampleSize(std::min(sample_size, rows.size()), num_local_rows);
    // If the sample contains all rows, parse them once for both bin construction and binning. This requires a single
    // rank, because distributed loading reorders the sample.
    if (static_cast<size_t>(num_local_rows) <= sample_size && num_machines == 1) {
      ParsedColumns* sample = writer.ParseLines(rows.data(), rows.size(), INT_MAX);
      for (auto& row : rows) std::string().swap(row);
      ConstructBinMappersFromTextData(rank, num_machines, rows, &parser, dataset, sample);
      writer.PushParsedRows();
      return writer.FinishLoad();
    }
    if (reference) {
      dataset->CreateValid(reference);
    } else {
      const auto sampled_rows = config_.two_round ? std::move(rows) : SampleTextDataFromMemory(rows);
      ParsedColumns sample;
      sample.ParseLines(parser, sampled_rows.data(), sampled_rows.size(), INT_MAX, nullptr);
      ConstructBinMappersFromTextData(rank, num_machines, sampled_rows, &parser, dataset, &sample);
    }
    if (!config_.two_round) {
      writer.AddLines(rows);
      rows = std::vector<std::string>();
    } else {
      data_size_t row_index = 0;
      auto next_local_row = used_data_indices->begin();
      const auto is_next_row_local = [&] {
        if (!partitions_rows) return true;
        const bool is_local = next_local_row != used_data_indices->end() && *next_local_row == row_index++;
        next_local_row += is_local;
        return is_local;
      };
      parser.ForEachBatch(is_next_row_local, [&](const auto& batch) { writer.AddLines(batch); });
    }
    writer.FinishLoad();
  });
  return num_global_rows;
}

}  // namespace LightGBM
