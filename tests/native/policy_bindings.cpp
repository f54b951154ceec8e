#include <ema_fs/screening/policy.h>

#include "bindings.h"

namespace LightGBM::ema_fs {
namespace {

UsableFeatureList ToFeatureList(const std::vector<int>& indices) {
  return UsableFeatureList(indices.begin(), indices.end());
}

}  // namespace

void BindPolicy(py::module_ module) {
  py::class_<Settings>(module, "Settings")
      .def(py::init<std::optional<double>, int, double, bool, double, double, int>(), "feature_rate"_a,
           "warmup_trees"_a, "alpha"_a, "stochastic"_a, "beta"_a, "explore_rate"_a, "seed"_a);
  py::class_<TreeGainStats>(module, "TreeGainStats")
      .def(py::init([](std::vector<double> max_gains, std::vector<std::vector<float>> gains_by_split,
                       double mean_null_gain, double num_rows, double learning_rate) {
        return TreeGainStats{max_gains.size(), max_gains, gains_by_split, {}, mean_null_gain, num_rows, learning_rate};
      }));
  py::class_<Policy>(module, "Policy")
      .def(py::init([](std::vector<int> real_indices, double mean_cost) {
        return Policy(std::make_shared<UsableFeatures>(UsableFeatures{real_indices, mean_cost}), 0);
      }))
      .def("select_features",
           [](const Policy& policy, const Settings& settings, const std::vector<int>& candidates) {
             const UsableFeatureList selection = policy.SelectFeatures(settings, ToFeatureList(candidates));
             return std::vector<int>(selection.begin(), selection.end());
           })
      .def("update_scores",
           [](Policy& policy, const Settings& settings, const std::vector<int>& candidates,
              const std::vector<int>& selection, const TreeGainStats& gain_stats) {
             policy.UpdateScores(settings, ToFeatureList(candidates), ToFeatureList(selection), gain_stats);
           })
      .def_property_readonly("scores", &Policy::scores);
}

}  // namespace LightGBM::ema_fs
