// Rejects labels and gradients that training would misinterpret.
#ifndef EMA_FS_BOOSTING_OBJECTIVE_VALIDATION_H_
#define EMA_FS_BOOSTING_OBJECTIVE_VALIDATION_H_

#include <LightGBM/meta.h>

#include <cstdint>

namespace LightGBM::ema_fs {

// objective=binary only tests `label > 0`, so it would merge two distinct positive labels, or two distinct non-positive
// labels. With `is_distributed` the call is collective, and checks the labels of all ranks together.
void CheckBinaryLabels(const label_t* labels, data_size_t num_rows, bool is_distributed);

void CheckClassLabels(const label_t* labels, data_size_t num_rows, int num_class);

// Checks that the output of a custom objective, in class-major order, is finite.
void CheckCustomGradients(const score_t* gradients, const score_t* hessians, data_size_t num_rows, int num_class);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_BOOSTING_OBJECTIVE_VALIDATION_H_
