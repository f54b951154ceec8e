// EMA-FS extensions to LightGBM's C API.
#ifndef EMA_FS_C_API_H_
#define EMA_FS_C_API_H_

#include <LightGBM/c_api.h>

/*!
 * \brief Get the screening state of one class, after its latest tree.
 * \param handle Handle of booster
 * \param class_id Class index, from 0 to ``num_tree_per_iteration - 1``
 * \param buffer_len Length of ``out_selected`` and ``out_scores``; they are filled only if it is at least ``out_len``
 * \param[out] out_len Number of columns, or 0 if screening is off or the booster was loaded from a model
 * \param[out] out_num_trees Number of trees trained for the class since screening began
 * \param[out] out_selected For each column, 1 if it was selected for the latest tree, else 0
 * \param[out] out_scores For each column, its score after the latest tree
 * \return 0 when succeed, -1 when failure happens
 */
LIGHTGBM_C_EXPORT int LGBM_BoosterGetEmaFsState(BoosterHandle handle, int class_id, int buffer_len, int* out_len,
                                                int* out_num_trees, int8_t* out_selected, double* out_scores);

/*!
 * \brief Get the candidate features of the latest tree of one class, and their resolution.
 * \param handle Handle of booster
 * \param class_id Class index, from 0 to ``num_tree_per_iteration - 1``
 * \param buffer_len Length of the buffers; they are filled when ``LGBM_BoosterGetEmaFsState`` would fill its buffers
 * \param[out] out_drawn For each column, 1 if it is usable and ``feature_fraction`` sampled it, else 0
 * \param[out] out_coarse For each column, 1 if the tree ranked it on coarse bins, else 0
 * \return 0 when succeed, -1 when failure happens
 */
LIGHTGBM_C_EXPORT int LGBM_BoosterGetEmaFsDraw(BoosterHandle handle, int class_id, int buffer_len, int8_t* out_drawn,
                                               int8_t* out_coarse);

/*!
 * \brief Log, in one line, the fraction of features that screening selected. Logs nothing if no booster is screening.
 * \param handles Handles of boosters, such as the folds of a cross-validation. None may be training a tree
 * \param num_handles Number of handles
 * \return 0 when succeed, -1 when failure happens
 */
LIGHTGBM_C_EXPORT int LGBM_BoosterLogEmaFsSummary(const BoosterHandle* handles, int num_handles);

// The functions named LGBM_EmaFs* in c_api/ are internal to the Python package, and may change with it.

#endif  // EMA_FS_C_API_H_
