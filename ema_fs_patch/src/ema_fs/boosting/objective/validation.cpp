#include <ema_fs/boosting/objective/validation.h>

#include <LightGBM/utils/log.h>
#include <ema_fs/collective/collectives.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace LightGBM::ema_fs {
namespace {

void CheckFinite(const char* name, const score_t* values, data_size_t num_rows, int num_class) {
  const int64_t count = int64_t{num_rows} * num_class;
  int has_invalid = 0;
  for (int64_t i = 0; i < count; ++i) has_invalid |= !(std::fabs(values[i]) <= std::numeric_limits<score_t>::max());
  if (!has_invalid) return;
  const int64_t index =
      std::find_if(values, values + count, [](score_t value) { return !std::isfinite(value); }) - values;
  Log::Fatal("The custom objective returned a %s that is %s, for row %d", name,
             std::isnan(values[index]) ? "NaN" : "infinite or outside the range of float32",
             static_cast<int>(index % num_rows));
}

}  // namespace

void CheckBinaryLabels(const label_t* labels, data_size_t num_rows, bool is_distributed) {
  // The maximum and the negated minimum of the negative class, and then of the positive one.
  std::vector<double> bounds(4, -std::numeric_limits<double>::infinity());
  for (data_size_t row = 0; row < num_rows; ++row) {
    double* class_bounds = &bounds[2 * (labels[row] > 0)];
    if (labels[row] > class_bounds[0]) class_bounds[0] = labels[row];
    if (-labels[row] > class_bounds[1]) class_bounds[1] = -labels[row];
  }
  if (is_distributed) bounds = AllreduceMax(bounds);
  for (int offset : {0, 2}) {
    if (bounds[offset] <= -bounds[offset + 1]) continue;
    Log::Fatal(
        "objective=binary would treat the labels %g and %g as one class. Use the labels 0 and 1, or "
        "objective=cross_entropy for probabilities, or objective=multiclass for more classes.",
        -bounds[offset + 1], bounds[offset]);
  }
}

void CheckClassLabels(const label_t* labels, data_size_t num_rows, int num_class) {
  for (data_size_t row = 0; row < num_rows; ++row) {
    const label_t label = labels[row];
    if (label >= 0 && label < num_class && label == static_cast<int>(label)) continue;
    Log::Fatal("Label must be in [0, %d), but found %g in label. Row %d needs an integer class index.", num_class,
               label, row);
  }
}

void CheckCustomGradients(const score_t* gradients, const score_t* hessians, data_size_t num_rows, int num_class) {
  CheckFinite("gradient", gradients, num_rows, num_class);
  CheckFinite("hessian", hessians, num_rows, num_class);
}

}  // namespace LightGBM::ema_fs
