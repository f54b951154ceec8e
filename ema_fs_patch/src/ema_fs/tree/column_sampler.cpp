#include <ema_fs/tree/column_sampler.h>

#include <algorithm>
#include <numeric>

namespace LightGBM::ema_fs {
namespace {

int ComputeSampleSize(size_t count, double fraction) {
  return std::max<int>(count > 0, Common::RoundInt(count * fraction));
}

}  // namespace

void ColumnSampler::Configure(const BinnedData& data) {
  if (seed_ != config_.feature_fraction_seed) random_ = Random(seed_ = config_.feature_fraction_seed);
  data_ = &data;
  kept_features_.clear();
  SampleFeaturesByTree();  // LightGBM advances its random stream here
}

UsableFeatureList ColumnSampler::SampleFeaturesByTree() {
  const int num_features = data_->num_features();
  if (config_.feature_fraction < 1) {
    const std::vector<int> sample =
        random_.Sample(num_features, ComputeSampleSize(num_features, config_.feature_fraction));
    return UsableFeatureList(sample.begin(), sample.end());
  }
  UsableFeatureList features(num_features);
  std::iota(features.begin(), features.end(), UsableFeatureIndex(0));
  return features;
}

// By real index. A leaf may use the features of its branch, and those of every group that contains the whole branch.
std::vector<bool> ColumnSampler::GetInteractionMask(const Tree& tree, int leaf) const {
  const auto& groups = config_.interaction_constraints_vector;
  const int num_real_features = data_->dataset().num_total_features();
  std::vector<bool> mask(num_real_features, groups.empty());
  if (groups.empty()) return mask;
  const std::vector<int> branch = tree.branch_features(leaf);
  for (int feature : branch) mask[feature] = true;
  for (const std::vector<int>& group : groups) {
    const auto is_in_group = [&](int feature) { return std::find(group.begin(), group.end(), feature) != group.end(); };
    if (!std::all_of(branch.begin(), branch.end(), is_in_group)) continue;
    for (int feature : group) {
      if (feature >= 0 && feature < num_real_features) mask[feature] = true;
    }
  }
  return mask;
}

std::vector<int8_t> ColumnSampler::SampleFeaturesByNode(const UsableFeatureList& features, const Tree& tree, int leaf) {
  const double fraction = config_.feature_fraction_bynode;
  if (config_.interaction_constraints_vector.empty() && fraction >= 1) return {};
  const std::vector<bool> interaction_mask = GetInteractionMask(tree, leaf);
  const auto filter_allowed = [&](const UsableFeatureList& list) {
    std::vector<InnerFeatureIndex> allowed;
    for (UsableFeatureIndex feature : list) {
      const InnerFeatureIndex inner_index = data_->GetInnerIndex(feature);
      if (interaction_mask[data_->feature(inner_index).real_index]) allowed.push_back(inner_index);
    }
    return allowed;
  };
  const std::vector<InnerFeatureIndex> population = filter_allowed(features);
  std::vector<int8_t> mask(data_->num_features());
  if (fraction >= 1) {
    for (InnerFeatureIndex feature : population) mask[feature] = 1;
    return mask;
  }
  const int population_size = static_cast<int>(population.size());
  const int sample_size = std::min(population_size, ComputeSampleSize(features.size(), fraction));
  for (int index : random_.Sample(population_size, sample_size)) mask[population[index]] = 1;
  for (InnerFeatureIndex feature : filter_allowed(kept_features_)) mask[feature] = 1;
  return mask;
}

}  // namespace LightGBM::ema_fs
