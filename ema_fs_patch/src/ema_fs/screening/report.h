// Reports on screening: its state, and the summary that is logged at the end of training.
#ifndef EMA_FS_SCREENING_REPORT_H_
#define EMA_FS_SCREENING_REPORT_H_

#include <cstdint>
#include <vector>

namespace LightGBM {

class Boosting;

namespace ema_fs {

// The implementations of the functions in ema_fs/c_api.h.
void CopyScreeningState(const Boosting& boosting, int class_id, int buffer_len, int* out_len, int* out_num_trees,
                        int8_t* out_selected, double* out_scores);
void CopySamplingState(const Boosting& boosting, int class_id, int buffer_len, int8_t* out_drawn, int8_t* out_coarse);
void LogSummary(const std::vector<const Boosting*>& boosters);

}  // namespace ema_fs
}  // namespace LightGBM

#endif  // EMA_FS_SCREENING_REPORT_H_
