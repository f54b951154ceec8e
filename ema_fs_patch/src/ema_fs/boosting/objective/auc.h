// The areas under the ROC curve and the precision-recall curve, as LightGBM defines them. `weights` may be null.
#ifndef EMA_FS_BOOSTING_OBJECTIVE_AUC_H_
#define EMA_FS_BOOSTING_OBJECTIVE_AUC_H_

namespace LightGBM::ema_fs {

double ComputeRocAuc(const double* scores, const float* labels, const float* weights, int num_rows);
double ComputeAveragePrecision(const double* scores, const float* labels, const float* weights, int num_rows);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_BOOSTING_OBJECTIVE_AUC_H_
