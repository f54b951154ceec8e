// Gradients of the objectives that call exp, bit-identical to LightGBM's.
//
// The SIMD exp differs from libm's in the last bits of a double, and gradients are float32. It therefore changes a
// gradient only if the value is very near the midpoint of two floats. Those few vectors are recomputed with libm.
#ifndef EMA_FS_KERNELS_GRADIENTS_H_
#define EMA_FS_KERNELS_GRADIENTS_H_

#include <ema_fs/kernels/kernels.h>
#include <ema_fs/kernels/simd_ops.h>

namespace LightGBM::ema_fs {
namespace {

// Bounds the error of both exp implementations and of the subsequent arithmetic, with a severalfold margin.
constexpr double kMaxExpRelativeError = 0x1p-46;

// Returns NaN in the lanes whose result would be near overflow or underflow.
inline Doubles ComputeFastExp(Doubles x) {
  constexpr double kRoundingShift = 0x1.8p52, kLn2High = 0x1.62e42feep-1, kLn2Low = 0x1.a39ef35793c76p-33;
  const Doubles shifted = x * 0x1.71547652b82fep0 + kRoundingShift, exponent = shifted - kRoundingShift;
  const Doubles reduced = x - exponent * kLn2High - exponent * kLn2Low, reduced_squared = reduced * reduced;
  // The Taylor series, split into even and odd terms.
  Doubles even = BroadcastScalar<Doubles>(1.0 / 479001600), odd = BroadcastScalar<Doubles>(1.0 / 39916800);
  constexpr double kEvenCoefficients[] = {1.0 / 3628800, 1.0 / 40320, 1.0 / 720, 1.0 / 24, 1.0 / 2, 1};
  constexpr double kOddCoefficients[] = {1.0 / 362880, 1.0 / 5040, 1.0 / 120, 1.0 / 6, 1};
  for (double coefficient : kEvenCoefficients) even = even * reduced_squared + coefficient;
  for (double coefficient : kOddCoefficients) odd = odd * reduced_squared + coefficient;
  const auto bits =
      reinterpret_cast<Lanes<uint64_t>>(even + odd * reduced) + (reinterpret_cast<Lanes<uint64_t>>(shifted) << 52);
  return x * x < 600.0 * 600 ? reinterpret_cast<Doubles>(bits) : BroadcastScalar<Doubles>(__builtin_nan(""));
}

inline Doubles ComputeLibmExp(Doubles x) {
  for (int lane = 0; lane < kDoubleLanes; ++lane) x[lane] = __builtin_exp(x[lane]);
  return x;
}

// Accesses up to kDoubleLanes consecutive rows.
class RowLanes {
 public:
  RowLanes(const LossRows& rows, int first_row)
      : rows_(rows), first_row_(first_row), num_remaining_rows_(rows.count - first_row) {}

  Doubles LoadScores(size_t offset) const { return LoadPadded<Doubles>(rows_.scores + offset); }
  Doubles LoadLabels() const { return ToDoubles(LoadPadded<NarrowFloats>(rows_.labels)); }
  Doubles LoadClassIndices() const {
    return ToDoubles(__builtin_convertvector(LoadLabels(), Vector<int32_t, kDoubleLanes>));
  }
  Doubles LoadWeights() const {
    return rows_.weights ? ToDoubles(LoadPadded<NarrowFloats>(rows_.weights)) : BroadcastScalar<Doubles>(1.0);
  }

  // Stores `value` as float32. Returns a mask of the lanes where an error of `error_bound` could change the result.
  auto StoreRounded(Doubles value, Doubles error_bound, float* out) const {
    const NarrowFloats rounded = __builtin_convertvector(value, NarrowFloats);
    if (num_remaining_rows_ >= kDoubleLanes) {
      Store(rounded, out + first_row_);
    } else {
      __builtin_memcpy(out + first_row_, &rounded, num_remaining_rows_ * sizeof(float));
    }
    return __builtin_convertvector(value - error_bound, NarrowFloats) !=
           __builtin_convertvector(value + error_bound, NarrowFloats);
  }

 private:
  template <typename V, typename T>
  V LoadPadded(const T* values) const {
    if (num_remaining_rows_ >= kDoubleLanes) return Load<V>(values + first_row_);
    V padded = {};
    __builtin_memcpy(&padded, values + first_row_, num_remaining_rows_ * sizeof(T));
    return padded;
  }

  const LossRows& rows_;
  int first_row_, num_remaining_rows_;
};

// Calls compute_gradients(lanes, exp) for each vector of rows, and again with libm's exp if it returns a mask with an
// ambiguously rounded lane.
template <typename Function>
void ForEachRowVector(const LossRows& input_rows, Function compute_gradients) {
  const LossRows rows = input_rows;
  for (int first_row = 0; first_row < rows.count; first_row += kDoubleLanes) {
    const RowLanes lanes(rows, first_row);
    if (IsAnyLaneSet(compute_gradients(lanes, [](Doubles x) { return ComputeFastExp(x); }))) {
      compute_gradients(lanes, [](Doubles x) { return ComputeLibmExp(x); });
    }
  }
}

void ComputeExpGradients(const ExpLoss& input_loss, const LossRows& rows) {
  const ExpLoss loss = input_loss;
  float *gradients = rows.gradients, *hessians = rows.hessians;
  // Each magnitude is that of the terms from which the value was computed, and scales its error bound.
  const auto store_weighted = [=](const RowLanes& lanes, Doubles gradient, Doubles gradient_magnitude, Doubles hessian,
                                  Doubles hessian_magnitude) {
    const Doubles weight = lanes.LoadWeights(), error_bound = kMaxExpRelativeError * weight;
    return lanes.StoreRounded(gradient * weight, gradient_magnitude * error_bound, gradients) |
           lanes.StoreRounded(hessian * weight, hessian_magnitude * error_bound, hessians);
  };
  switch (loss.type) {
    case ExpLoss::kBinary:
      return ForEachRowVector(rows, [=](const RowLanes& lanes, auto exp) {
        const auto is_positive =
            loss.positive_class < 0 ? lanes.LoadLabels() > 0 : lanes.LoadClassIndices() == 1.0 * loss.positive_class;
        const Doubles slope =
            is_positive ? BroadcastScalar<Doubles>(loss.parameter) : BroadcastScalar<Doubles>(-loss.parameter);
        const Doubles weight = is_positive ? BroadcastScalar<Doubles>(loss.class_weights[1])
                                           : BroadcastScalar<Doubles>(loss.class_weights[0]);
        const Doubles response = -slope / (1 + exp(slope * lanes.LoadScores(0))),
                      abs_response = is_positive ? -response : response;
        return store_weighted(lanes, response * weight, abs_response * weight,
                              abs_response * (loss.parameter - abs_response) * weight,
                              abs_response * loss.parameter * weight);
      });
    case ExpLoss::kPoisson:
      return ForEachRowVector(rows, [=](const RowLanes& lanes, auto exp) {
        const Doubles mean = exp(lanes.LoadScores(0)), label = lanes.LoadLabels();
        return store_weighted(lanes, mean - label, mean + label, mean * loss.parameter, mean * loss.parameter);
      });
    case ExpLoss::kGamma:
      return ForEachRowVector(rows, [=](const RowLanes& lanes, auto exp) {
        const Doubles ratio = lanes.LoadLabels() * exp(-lanes.LoadScores(0));
        return store_weighted(lanes, 1 - ratio, 1 + ratio, ratio, ratio);
      });
    case ExpLoss::kTweedie:
      return ForEachRowVector(rows, [=](const RowLanes& lanes, auto exp) {
        const double one_minus_rho = 1 - loss.parameter, two_minus_rho = 2 - loss.parameter;
        const Doubles label = lanes.LoadLabels(), exp_one_minus_rho = exp(one_minus_rho * lanes.LoadScores(0)),
                      exp_two_minus_rho = exp(two_minus_rho * lanes.LoadScores(0));
        const Doubles hessian = -label * one_minus_rho * exp_one_minus_rho + two_minus_rho * exp_two_minus_rho;
        return store_weighted(lanes, -label * exp_one_minus_rho + exp_two_minus_rho,
                              label * exp_one_minus_rho + exp_two_minus_rho, hessian, hessian);
      });
  }
}

void ComputeSoftmaxGradients(int num_classes, double hessian_factor, size_t stride, const LossRows& rows,
                             double* scratch) {
  float *gradients = rows.gradients, *hessians = rows.hessians;
  const double relative_error = kMaxExpRelativeError + num_classes * 0x1p-51;
  ForEachRowVector(rows, [=](const RowLanes& lanes, auto exp) {
    Doubles max_score = lanes.LoadScores(0), exp_sum = {};
    for (int class_index = 1; class_index < num_classes; ++class_index) {
      max_score =
          lanes.LoadScores(class_index * stride) < max_score ? max_score : lanes.LoadScores(class_index * stride);
    }
    for (int class_index = 0; class_index < num_classes; ++class_index) {
      const Doubles exp_score = exp(lanes.LoadScores(class_index * stride) - max_score);
      exp_sum += exp_score;
      Store(exp_score, scratch + class_index * kDoubleLanes);
    }
    const Doubles label = lanes.LoadClassIndices(), weight = lanes.LoadWeights();
    Vector<int32_t, kDoubleLanes> ambiguous_mask = {};
    for (int class_index = 0; class_index < num_classes; ++class_index) {
      const Doubles probability = Load<Doubles>(scratch + class_index * kDoubleLanes) / exp_sum,
                    error_bound = relative_error * probability * weight;
      const Doubles gradient = label == 1.0 * class_index ? probability - 1 : probability;
      ambiguous_mask |= lanes.StoreRounded(gradient * weight, error_bound, gradients + class_index * stride) |
                        lanes.StoreRounded(hessian_factor * probability * (1 - probability) * weight,
                                           hessian_factor * error_bound, hessians + class_index * stride);
    }
    return ambiguous_mask;
  });
}

}  // namespace
}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_KERNELS_GRADIENTS_H_
