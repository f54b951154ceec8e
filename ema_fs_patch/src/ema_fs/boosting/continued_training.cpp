#include <ema_fs/boosting/continued_training.h>

#include <ema_fs/common/execution_context.h>
#include <ema_fs/predict/tree_accessor.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <string>

namespace LightGBM::ema_fs {
namespace {

[[noreturn]] void ThrowRawDataRequired(const std::string& reason) {
  throw std::runtime_error(fmt::format(
      "Cannot continue from this model without the Dataset's raw data, because {}. Build the Dataset from the raw data "
      "with free_raw_data=False, or bin it with reference= the Dataset that the model was trained on",
      reason));
}

// Returns for each bin a value that every split of the model sends to the same child as the bin's rows.
std::vector<double> GetRepresentativeValues(const BinMapper& mapper) {
  std::vector<double> values;
  for (int bin = 0; bin < mapper.num_bin(); ++bin) values.push_back(mapper.BinToValue(bin));
  if (mapper.bin_type() == BinType::CategoricalBin) return values;
  // The upper bound of the bin below the zero bin, -kZeroThreshold, would itself be treated as zero.
  std::replace(values.begin(), values.end(), -kZeroThreshold, std::nextafter(-kZeroThreshold, -1.0));
  values[mapper.GetDefaultBin()] = 0;
  if (mapper.missing_type() == MissingType::NaN) values.back() = NAN;
  return values;
}

bool HasRowsInBin(const Dataset& data, int inner_feature_index, uint32_t bin) {
  const std::unique_ptr<BinIterator> bin_iterator(data.FeatureIterator(inner_feature_index));
  bin_iterator->Reset(0);
  for (data_size_t row = 0; row < data.num_data(); ++row) {
    if (bin_iterator->Get(row) == bin) return true;
  }
  return false;
}

void CheckSplitMatchesBins(const Tree& tree, int node, const Dataset& data) {
  const int real_feature_index = tree.split_feature(node),
            inner_feature_index = data.InnerFeatureIndex(real_feature_index);
  const std::string& name = data.feature_names()[real_feature_index];
  if (inner_feature_index < 0) ThrowRawDataRequired(fmt::format("the model splits on {}, which has no bins", name));
  const BinMapper& mapper = *data.FeatureBinMapper(inner_feature_index);
  if (tree.IsNumericalSplit(node) != (mapper.bin_type() == BinType::NumericalBin)) {
    ThrowRawDataRequired(fmt::format("{} is categorical in only one of the model and the Dataset", name));
  }
  if (!tree.IsNumericalSplit(node)) {
    const auto [bitset, num_words] = TreeAccessor::GetCategoryBitset(tree, node);
    for (int category = 0; category < 32 * num_words; ++category) {
      // All rare categories map to bin 0.
      if (Common::FindInBitset(bitset, num_words, category) && mapper.ValueToBin(category) == 0 &&
          HasRowsInBin(data, inner_feature_index, 0)) {
        ThrowRawDataRequired(fmt::format("category {} of {} has no separate bin", category, name));
      }
    }
    return;
  }
  const double threshold = TreeAccessor::GetThreshold(tree, node);
  const auto& edges = mapper.bin_upper_bound();
  if (std::none_of(edges.begin(), edges.end(),
                   [&](double edge) { return edge == threshold || Common::AvoidInf(edge) == threshold; })) {
    ThrowRawDataRequired(fmt::format("its threshold {} for {} is not an edge of the Dataset's bins", threshold, name));
  }
  if ((TreeAccessor::GetNodeMissingType(tree, node) == MissingType::Zero) !=
      (mapper.missing_type() == MissingType::Zero)) {
    ThrowRawDataRequired(fmt::format("zeros of {} are missing values in only one of the model and the Dataset", name));
  }
}

}  // namespace

std::vector<double> PredictRawScoresFromBins(const Trees& trees, int num_class, bool is_forest, const Dataset& data) {
  std::map<int, std::vector<double>> representative_values;  // by column
  for (const auto& tree : trees) {
    if (tree->is_linear()) ThrowRawDataRequired("it has linear trees");
    for (int node = 0; node < tree->num_leaves() - 1; ++node) {
      const int real_feature_index = tree->split_feature(node);
      CheckSplitMatchesBins(*tree, node, data);
      if (!representative_values.count(real_feature_index))
        representative_values[real_feature_index] =
            GetRepresentativeValues(*data.FeatureBinMapper(data.InnerFeatureIndex(real_feature_index)));
    }
  }
  const size_t num_rows = data.num_data();
  std::vector<double> scores(num_rows * num_class);
  const auto execution = ExecutionContext::FromProcessSettings();
  const int num_threads = execution.num_threads();
  execution.ParallelFor(num_threads, num_threads, [&](int partition, int) {
    const auto [begin, end] = GetPartRange(num_rows, partition, num_threads);
    std::vector<std::unique_ptr<BinIterator>> bin_iterators;
    for (const auto& entry : representative_values) {
      bin_iterators.emplace_back(data.FeatureIterator(data.InnerFeatureIndex(entry.first)))->Reset(begin);
    }
    std::vector<double> values(data.num_total_features());
    for (data_size_t row = begin; row < end; ++row) {
      auto iterator = bin_iterators.begin();
      for (const auto& [real_feature_index, value_by_bin] : representative_values)
        values[real_feature_index] = value_by_bin[(*iterator++)->Get(row)];
      for (size_t i = 0; i < trees.size(); ++i)
        scores[i % num_class * num_rows + row] += trees[i]->Predict(values.data());
    }
  });
  if (is_forest && !trees.empty()) {
    for (double& score : scores) score /= trees.size() / num_class;
  }
  return scores;
}

void RescaleInitModelTrees(bool from_forest, bool to_forest, int num_class, Trees* trees) {
  if (from_forest == to_forest || trees->empty()) return;
  if (to_forest) Log::Fatal("A random forest cannot continue a boosted model. Set boosting=gbdt.");
  for (auto& tree : *trees) tree->Shrinkage(1.0 * num_class / trees->size());
}

}  // namespace LightGBM::ema_fs
