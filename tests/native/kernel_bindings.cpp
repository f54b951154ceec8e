// Each binding writes to the arrays that the test passes, so that a write past the documented end is visible.
#include <ema_fs/common/buffer.h>
#include <ema_fs/data/binning/edges.h>
#include <ema_fs/kernels/kernels.h>

#include <algorithm>
#include <tuple>
#include <vector>

#include "bindings.h"

namespace LightGBM::ema_fs {
namespace {

std::vector<const void*> GetRowPointers(const py::array& matrix) {
  std::vector<const void*> pointers;
  for (py::ssize_t row = 0; row < matrix.shape(0); ++row) pointers.push_back(matrix.data(row));
  return pointers;
}

// `out` has the shape (2, class_count, row_count), for the gradients and the hessians.
LossRows MakeLossRows(const Array<double>& scores, const Array<float>& labels, const Array<float>& weights,
                      Array<float>* out) {
  return {static_cast<int>(labels.size()),
          scores.data(),
          labels.data(),
          weights.data(),
          out->mutable_data(0),
          out->mutable_data(1)};
}

// `histograms` has the shape (lane, bin, 2). Returns each lane's gain, threshold, and whether missing values go left.
std::vector<std::tuple<double, int, bool>> ScanHistograms(const Array<double>& histograms,
                                                          const std::vector<int>& num_bins,
                                                          const std::vector<int>& most_frequent_bins,
                                                          const std::vector<int>& missing_bins, double gradient_sum,
                                                          int num_rows, int min_data_in_leaf, double lambda_l2) {
  BatchMetadata batch_metadata = {};
  const HistogramEntry* lanes[kBatchSize];
  for (int lane = 0; lane < kBatchSize; ++lane) {
    batch_metadata.lane_num_bins[lane] = num_bins.at(lane);
    batch_metadata.most_freq_bin[lane] = most_frequent_bins.at(lane);
    batch_metadata.missing_bin[lane] = missing_bins.at(lane);
    batch_metadata.num_bin = std::max(batch_metadata.num_bin, num_bins[lane]);
    batch_metadata.has_missing_bin |= missing_bins[lane] >= 0;
    batch_metadata.has_nonzero_most_freq_bin |= most_frequent_bins[lane] > 0;
    lanes[lane] = reinterpret_cast<const HistogramEntry*>(histograms.data(lane));
  }
  Buffer<BatchEntry> entries(batch_metadata.num_bin + 1);
  GetKernels().transpose_histograms(batch_metadata, lanes, gradient_sum, num_rows, entries.data());
  const SplitParams params = {min_data_in_leaf, 1e-3, 0, 0, lambda_l2, 0, 0, false, false, 1, 1};
  BatchSplits splits;
  GetKernels().scan_thresholds({params, gradient_sum, 1.0 * num_rows, num_rows, 0, 0, 0}, batch_metadata, {},
                               entries.data(), entries.data(), &splits);
  std::vector<std::tuple<double, int, bool>> results;
  for (int lane = 0; lane < kBatchSize; ++lane) {
    results.emplace_back(splits.gain[lane], static_cast<int>(splits.threshold[lane]), splits.missing_left[lane] != 0);
  }
  return results;
}

void BindBinningKernels(py::module_ module) {
  module.def("transpose_rows", [](const py::array& matrix, Array<double> out) {
    GetKernels().transpose_rows(GetRowPointers(matrix).data(), matrix.itemsize() == sizeof(float), matrix.shape(0),
                                matrix.shape(1), out.shape(1), out.mutable_data());
  });
  module.def("compact_nonzero_values", [](const Array<double>& values, double zero_threshold, bool drops_nan,
                                          Array<double> out, Array<int32_t> indices) {
    return GetKernels().compact_nonzero_values(values.data(), values.size(), zero_threshold, drops_nan,
                                               out.mutable_data(), indices.mutable_data());
  });
  module.def("find_bins", [](const Array<double>& edges, uint32_t nan_bin, const Array<double>& values) {
    std::vector<uint32_t> bins(values.size());
    BinEdges(edges.data(), edges.size(), nan_bin, values.size())
        .FindBins(GetKernels(), values.data(), values.size(), bins.data());
    return bins;
  });
  module.def("narrow_codes", [](const Array<uint32_t>& codes, uint32_t base, Array<uint8_t> out) {
    GetKernels().narrow_codes(codes.data(), codes.size(), base, out.mutable_data());
  });
  module.def(
      "coarsen_bins",
      [](const std::array<uint8_t, kCoarseBins>& bounds, uint8_t zero_bin, uint8_t missing_value, uint8_t missing_bin,
         const Array<uint8_t>& values, Array<uint8_t> out) {
        ByteCoarseBinMapper mapper = {{}, zero_bin, missing_value, missing_bin};
        std::copy(bounds.begin(), bounds.end(), mapper.thresholds);
        GetKernels().coarsen_bins(mapper, values.data(), values.size(), out.mutable_data());
      },
      "bounds"_a, "zero_bin"_a, "missing_value"_a, "missing_bin"_a, "values"_a, "out"_a);
}

void BindHistogramKernels(py::module_ module) {
  module.def("interleave_columns", [](const py::array& columns, int num_words, py::array out) {
    GetKernels().interleave_columns(GetRowPointers(columns).data(), 8 * columns.itemsize(), num_words, columns.shape(1),
                                    static_cast<uint32_t*>(out.mutable_data()));
  });
  module.def("add_marginal_histograms", [](const Array<float>& tables, Array<double> sums) {
    GetKernels().add_marginal_histograms(reinterpret_cast<const FloatHistogramEntry*>(tables.data()), tables.shape(0),
                                         reinterpret_cast<HistogramEntry*>(sums.mutable_data()));
  });
  module.def("subtract_histograms", [](Array<double> minuend, const Array<double>& subtrahend) {
    GetKernels().subtract_histograms(minuend.mutable_data(), subtrahend.data(), minuend.size());
  });
  module.def("scan_histograms", ScanHistograms, "histograms"_a, "bin_counts"_a, "most_frequent_bins"_a,
             "missing_bins"_a, "gradient_sum"_a, "row_count"_a, "min_data_in_leaf"_a, "lambda_l2"_a);
  module.def("compute_ranks", [](Array<double> keys, int count, Array<int64_t> ranks) {
    GetKernels().compute_ranks(keys.mutable_data(), count, ranks.mutable_data());
  });
}

void BindGradientKernels(py::module_ module) {
  py::enum_<decltype(ExpLoss::kBinary)>(module, "Loss")
      .value("binary", ExpLoss::kBinary)
      .value("poisson", ExpLoss::kPoisson)
      .value("gamma", ExpLoss::kGamma)
      .value("tweedie", ExpLoss::kTweedie);
  module.def("compute_exp_gradients", [](decltype(ExpLoss::kBinary) loss, double parameter, const Array<double>& scores,
                                         const Array<float>& labels, const Array<float>& weights, Array<float> out) {
    GetKernels().compute_exp_gradients({loss, parameter, {1, 1}, -1}, MakeLossRows(scores, labels, weights, &out));
  });
  module.def("compute_softmax_gradients",
             [](double hessian_factor, const Array<double>& scores, const Array<float>& labels,
                const Array<float>& weights, Array<float> out) {
               std::vector<double> scratch(scores.shape(0) * kBatchSize);
               GetKernels().compute_softmax_gradients(scores.shape(0), hessian_factor, scores.shape(1),
                                                      MakeLossRows(scores, labels, weights, &out), scratch.data());
             });
}

}  // namespace

void BindKernels(py::module_ module) {
  module.def("set_max_vector_bits", [](int max_bits) {
    SetMaxVectorBits(std::to_string(max_bits));
    return GetKernels().vector_bits;
  });
  module.def("compare_rows", [](const Array<double>& values, const Array<uint32_t>& slots,
                                const Array<double>& thresholds, Array<uint8_t> left_masks) {
    GetKernels().compare_rows(values.data(), slots.data(), thresholds.data(), slots.size(), left_masks.mutable_data());
  });
  BindBinningKernels(module);
  BindHistogramKernels(module);
  BindGradientKernels(module);
}

}  // namespace LightGBM::ema_fs
