#include <ema_fs/tree/cpu/histogram/cpu_histogram_builder.h>
#include <ema_fs/tree/cpu/histogram_pool.h>
#include <ema_fs/tree/gpu/opencl_histogram_builder.h>
#include <ema_fs/tree/leaf_queue.h>

#include <map>
#include <string>

#include "bindings.h"

namespace LightGBM::ema_fs {
namespace {

// A RowPartitioner with an ExecutionContext.
struct PartitionerFixture {
  PartitionerFixture(int num_threads, const Array<data_size_t>& bag, const Array<score_t>& gradients,
                     const Array<score_t>& hessians)
      : execution(num_threads), rows(execution) {
    rows.Reset({bag.data(), 0, static_cast<data_size_t>(bag.size())}, gradients.data(), hessians.data());
  }

  const ExecutionContext execution;
  RowPartitioner rows;
};

// A HistogramBuilder on the Dataset of a constructed lightgbm.Dataset. Features are real indices.
class BuilderFixture {
 public:
  BuilderFixture(const std::string& builder_type, uintptr_t dataset_handle, const std::string& parameters)
      : config_(Config::Str2Map(parameters.c_str())),
        data_(*reinterpret_cast<const Dataset*>(dataset_handle)),
        execution_(config_.num_threads) {
    builder_ = std::make_unique<CpuHistogramBuilder>(context_);
    if (builder_type == "refinement") builder_ = std::make_unique<RefinementHistogramBuilder>(context_);
    if (builder_type == "opencl")
      builder_ = CreateOpenClBuilder(config_, data_, execution_, &is_constant_hessian_, std::move(builder_));
  }

  bool CanCoarsenFeature(int feature) const { return data_.CanCoarsen(GetInnerIndex(feature)); }

  // The index of each value's histogram entry, and that of the entry which builders leave undefined.
  std::pair<std::vector<int>, int> GetBins(int feature, bool is_coarse, const std::vector<double>& values) const {
    const SelectedFeature selected = SelectFeature(feature, is_coarse);
    std::vector<int> bins;
    for (double value : values) {
      const int bin = data_.feature(selected.feature).mapper->ValueToBin(value);
      bins.push_back(is_coarse ? selected.coarse->coarse_bin_by_bin[bin] : bin);
    }
    return {bins, GetBinMetadata(data_, selected).most_freq_bin};
  }

  // Returns the gradient and hessian sums of each feature's bins.
  std::map<int, std::vector<std::pair<double, double>>> BuildHistograms(const std::map<int, bool>& is_coarse_by_feature,
                                                                        const PartitionerFixture& partitioner,
                                                                        int leaf) {
    std::vector<SelectedFeature> selection;
    std::map<int, std::vector<std::pair<double, double>>> histograms;
    for (const auto [feature, is_coarse] : is_coarse_by_feature) {
      selection.push_back(SelectFeature(feature, is_coarse));
      histograms[feature] = {};
    }
    const std::vector<const HistogramBlock*> blocks = builder_->PrepareLayout(selection);
    const auto copy_histograms = [&](int block, const HistogramEntry* entries, int) {
      for (const auto& [selected, offset] : blocks[block]->slots) {
        auto& histogram = histograms.at(data_.feature(selected.feature).real_index);
        for (int bin = 0; bin < GetBinMetadata(data_, selected).num_bin; ++bin) {
          histogram.push_back({double{entries[offset + bin][0]}, double{entries[offset + bin][1]}});
        }
      }
    };
    builder_->BuildHistograms(partitioner.rows, leaf, [](int) { return true; }, copy_histograms);
    return histograms;
  }

 private:
  InnerFeatureIndex GetInnerIndex(int feature) const { return data_.GetInnerIndex(RealFeatureIndex(feature)); }

  SelectedFeature SelectFeature(int feature, bool is_coarse) const {
    return {GetInnerIndex(feature), is_coarse ? &data_.GetCoarseBinMapper(GetInnerIndex(feature)) : nullptr};
  }

  const Config config_;
  const BinnedData data_;
  const ExecutionContext execution_;
  const Communicator communicator_{config_};
  DenseColumnCache dense_columns_{data_, execution_};
  MonotoneConstraints monotone_{config_, data_};
  CegbPenalties cegb_{config_, data_};
  PhaseTimer timer_;
  const TreeContext context_{config_,        data_,     execution_, GetKernels(), communicator_,
                             dense_columns_, monotone_, cegb_,      timer_};
  const bool is_constant_hessian_ = false;
  std::unique_ptr<HistogramBuilder> builder_;
};

void BindRowPartitioner(py::module_ module) {
  py::class_<PartitionerFixture>(module, "RowPartitioner")
      .def(py::init<int, const Array<data_size_t>&, const Array<score_t>&, const Array<score_t>&>(), "thread_count"_a,
           "bag"_a, "gradients"_a, "hessians"_a)
      .def(
          "split_leaf",
          [](PartitionerFixture& fixture, int leaf, const py::array& column, int value_bits, uint32_t num_values,
             const std::vector<std::pair<uint32_t, uint32_t>>& left_ranges, bool is_left_larger) {
            std::vector<ValueRange> ranges;
            for (const auto& [first, last] : left_ranges) ranges.push_back({first, last});
            fixture.rows.SplitLeaf(leaf, {column.data(), value_bits, num_values, {}}, ranges, is_left_larger);
          },
          "leaf"_a, "column"_a, "value_bits"_a, "value_count"_a, "left_ranges"_a, "is_left_larger"_a)
      .def("revert_split", [](PartitionerFixture& fixture, int leaf) { fixture.rows.RevertSplit(leaf); })
      .def("get_rows_by_leaf", [](const PartitionerFixture& fixture) { return fixture.rows.GetRowsByLeaf(); })
      .def("sum_gradients",
           [](const PartitionerFixture& fixture, int leaf, bool is_sequential) {
             const auto [gradient, hessian, count] = fixture.rows.SumGradients(leaf, is_sequential);
             return std::tuple(gradient, hessian, count);
           })
      .def("update_scores",
           [](const PartitionerFixture& fixture, const std::vector<double>& leaf_outputs, Array<double> scores) {
             fixture.rows.UpdateScores(leaf_outputs, scores.mutable_data());
           });
}

}  // namespace

void BindTreeComponents(py::module_ module) {
  BindRowPartitioner(module);
  py::class_<BuilderFixture>(module, "HistogramBuilder")
      .def(py::init<const std::string&, uintptr_t, const std::string&>())
      .def("can_coarsen", &BuilderFixture::CanCoarsenFeature)
      .def("get_bins", &BuilderFixture::GetBins)
      .def("build_histograms", &BuilderFixture::BuildHistograms);
  py::class_<HistogramPool>(module, "HistogramPool")
      .def(py::init())
      .def("reset", &HistogramPool::Reset, "doubles_per_leaf"_a, "max_cached_leaves"_a, "lru_capacity"_a = 0)
      .def("get_address",
           [](const HistogramPool& pool, int leaf) { return reinterpret_cast<uintptr_t>(pool.histograms(leaf)); })
      .def("is_tracked", &HistogramPool::IsTracked)
      .def("acquire_slot", &HistogramPool::AcquireSlot, "leaf"_a, "source_leaf"_a)
      .def("release_slot", &HistogramPool::ReleaseSlot);
  py::class_<LeafQueue>(module, "LeafQueue")
      .def(py::init())
      .def("is_empty", &LeafQueue::empty)
      .def("push", [](LeafQueue& queue, int leaf, double gain,
                      int feature) { return queue.Push(leaf, {gain, RealFeatureIndex(feature)}); })
      .def("pop", &LeafQueue::Pop)
      .def("remove", &LeafQueue::Remove)
      .def("take_evictable_leaf", &LeafQueue::TakeEvictableLeaf);
}

}  // namespace LightGBM::ema_fs
