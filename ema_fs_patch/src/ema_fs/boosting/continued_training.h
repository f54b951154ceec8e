// Continued training from init_model or input_model.
#ifndef EMA_FS_BOOSTING_CONTINUED_TRAINING_H_
#define EMA_FS_BOOSTING_CONTINUED_TRAINING_H_

#include <LightGBM/dataset.h>
#include <LightGBM/tree.h>

#include <memory>
#include <vector>

namespace LightGBM::ema_fs {

using Trees = std::vector<std::unique_ptr<Tree>>;

// Computes raw scores, in class-major order, from the bins of `data` without its raw values. Every threshold of the
// model must be a bin boundary; otherwise this throws an error that names the feature.
std::vector<double> PredictRawScoresFromBins(const Trees& trees, int num_class, bool is_forest, const Dataset& data);

// Rescales the trees of the initial model for the model that continues it: a random forest averages its trees, whereas
// boosting sums them.
void RescaleInitModelTrees(bool from_forest, bool to_forest, int num_class, Trees* trees);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_BOOSTING_CONTINUED_TRAINING_H_
