#ifndef EMA_FS_PREDICT_DATASET_SCORES_H_
#define EMA_FS_PREDICT_DATASET_SCORES_H_

namespace LightGBM {

class Dataset;
class Tree;

namespace ema_fs {

// Adds the output of `tree` to the score of every row. `data` must have the bin mappers of the tree's training set.
void AddTreeScores(const Tree& tree, const Dataset& data, double* scores);

}  // namespace ema_fs
}  // namespace LightGBM

#endif  // EMA_FS_PREDICT_DATASET_SCORES_H_
