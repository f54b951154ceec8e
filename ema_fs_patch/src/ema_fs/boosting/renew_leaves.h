// Recomputes the leaf outputs of a grown tree from its rows. Both functions are collective.
#ifndef EMA_FS_BOOSTING_RENEW_LEAVES_H_
#define EMA_FS_BOOSTING_RENEW_LEAVES_H_

#include <LightGBM/objective_function.h>
#include <LightGBM/tree.h>
#include <ema_fs/tree/tree_context.h>

#include <functional>

namespace LightGBM::ema_fs {

// quant_train_renew_leaf: Newton steps from the gradients before quantization.
void RenewLeavesFromGradients(const TreeContext& context, const RowsByLeaf& rows, const score_t* gradients,
                              const score_t* hessians, Tree* tree);

// For objectives whose optimal leaf output is a quantile of the residuals.
void RenewLeavesByObjective(const TreeContext& context, const RowsByLeaf& rows, const ObjectiveFunction& objective,
                            const std::function<double(const label_t*, int)>& get_residual, Tree* tree);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_BOOSTING_RENEW_LEAVES_H_
