#include <ema_fs/tree/gpu/opencl_histogram_builder.h>

#include <ema_fs/tree/cpu/histogram/tile.h>
#include <ema_fs/tree/gpu/tuples.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace LightGBM::ema_fs {
namespace {

const char* const kSource16 = {
#include <treelearner/ocl/histogram16.cl>
};
const char* const kSource64 = {
#include <treelearner/ocl/histogram64.cl>
};
const char* const kSource256 = {
#include <treelearner/ocl/histogram256.cl>
};

// The target number of work groups per launch, and the minimum number of rows for each.
constexpr int kTargetWorkGroups = 256;
constexpr int kMinRowsPerWorkGroup = 1024;
constexpr size_t kColumnsPerBlock = 2 * kBatchSize;

class OpenClHistogramBuilder : public HistogramBuilder {
 public:
  OpenClHistogramBuilder(const Config& config, const BinnedData& data, const ExecutionContext& execution,
                         const bool* is_constant_hessian, std::unique_ptr<HistogramBuilder> fallback_builder)
      : data_(data),
        execution_(execution),
        is_constant_hessian_(is_constant_hessian),
        is_double_(config.gpu_use_dp),
        fallback_builder_(std::move(fallback_builder)),
        device_(config.gpu_platform_id, config.gpu_device_id),
        tuples_(execution, data, &device_) {
    Log::Info("Using GPU Device: %s", device_.GetDescription().c_str());
    const size_t num_tuples = tuples_.max_tuples();
    if (num_tuples == 0) {
      Log::Warning("GPU acceleration is disabled because no non-trivial dense features can be found");
      return;
    }
    // Each work item prefetches one iteration ahead, and dereferences the row indices that it reads there.
    const std::vector<int32_t> zeros(
        std::max(num_tuples, data.num_rows() + 2 * kTargetWorkGroups * cl::Device::kWorkGroupSize));
    for (cl::SharedHandle* buffer : {&indices_, &gradients_, &hessians_, &counters_}) {
      const size_t num_bytes = sizeof(int32_t) * (buffer == &counters_ ? num_tuples : zeros.size());
      device_.EnqueueWrite(*buffer = device_.CreateBuffer(num_bytes), 0, num_bytes, zeros.data());
    }
    masks_ = device_.CreateBuffer(num_tuples * tuples_.num_lanes());
    partial_histograms_ =
        device_.CreateBuffer(std::max<size_t>(2 * kTargetWorkGroups, num_tuples) * GetHistogramBytesPerTuple());
    histograms_ = device_.CreateBuffer(num_tuples * GetHistogramBytesPerTuple());
    host_histograms_ = device_.AllocatePinnedMemory(num_tuples * GetHistogramBytesPerTuple());
    host_rows_ = device_.AllocatePinnedMemory(sizeof(Row) * data.num_rows());
    device_.Finish();
  }

  std::vector<const HistogramBlock*> PrepareLayout(const std::vector<SelectedFeature>& input_selection) override {
    std::vector<SelectedFeature> selection = input_selection, fallback_features;
    std::sort(selection.begin(), selection.end(),
              [](SelectedFeature a, SelectedFeature b) { return a.feature < b.feature; });
    std::vector<int> columns;
    blocks_.clear();
    for (const SelectedFeature& selected : selection) {
      const int column = data_.column_index(selected.feature);
      if (!tuples_.has_column(column)) {
        fallback_features.push_back(selected);
        continue;
      }
      if (columns.empty() || columns.back() != column) {
        if (columns.size() % kColumnsPerBlock == 0) blocks_.emplace_back();
        columns.push_back(column);
        blocks_.back().columns.emplace_back(column, blocks_.back().size);
      }
      AppendColumnSlots(data_, {column, &selected, 1}, blocks_.back().columns.back().second, &blocks_.back());
    }
    tuples_.SelectColumns(columns);
    std::vector<const HistogramBlock*> blocks = fallback_builder_->PrepareLayout(fallback_features);
    num_fallback_blocks_ = static_cast<int>(blocks.size());
    for (const HistogramBlock& block : blocks_) blocks.push_back(&block);
    return blocks;
  }

  void BuildHistograms(const RowPartitioner& rows, int leaf, const BlockFilter& is_required,
                       const HistogramCallback& callback) override {
    if (!blocks_.empty()) LaunchKernel(rows, leaf);
    fallback_builder_->BuildHistograms(rows, leaf, is_required, callback);
    device_.Finish();
    histograms_by_thread_.resize(std::max<size_t>(histograms_by_thread_.size(), execution_.GetMaxThreads()));
    const int num_blocks = static_cast<int>(blocks_.size());
    execution_.ParallelFor(
        num_blocks, execution_.GetNumThreadsForCost(2.0 * num_blocks * kColumnsPerBlock * tuples_.num_bins()),
        [&](int index, int thread) {
          if (!is_required(num_fallback_blocks_ + index)) return;
          HistogramEntry* histograms = EnsureSize(&histograms_by_thread_[thread], blocks_[index].capacity());
          is_double_ ? UnpackHistograms<double>(blocks_[index], histograms)
                     : UnpackHistograms<float>(blocks_[index], histograms);
          callback(num_fallback_blocks_ + index, histograms, thread);
        });
  }

 private:
  struct DeviceBlock : HistogramBlock {
    std::vector<std::pair<int, size_t>> columns;  // each with the offset of its value 0
  };

  size_t GetHistogramBytesPerTuple() const {
    return size_t{2} * tuples_.num_lanes() * tuples_.num_bins() * (is_double_ ? 8 : 4);
  }

  void LaunchKernel(const RowPartitioner& rows, int leaf) {
    const data_size_t num_rows = rows.leaf_count(leaf);
    const size_t num_tuples = tuples_.num_tuples();
    if (num_rows == 0) return void(std::memset(host_histograms_.get(), 0, num_tuples * GetHistogramBytesPerTuple()));
    auto* indices = static_cast<data_size_t*>(host_rows_.get());
    auto* gradients = reinterpret_cast<score_t*>(indices + num_rows);
    score_t* hessians = gradients + num_rows;
    execution_.ParallelFor(rows.num_shards(), execution_.GetNumThreadsForCost(num_rows), [&](int shard, int) {
      data_size_t row_offset = 0;
      for (int previous_shard = 0; previous_shard < shard; ++previous_shard) {
        row_offset += rows.span(leaf, previous_shard).count;
      }
      for (const Row& row : rows.span(leaf, shard)) {
        indices[row_offset] = row.index;
        gradients[row_offset] = row.gradient;
        hessians[row_offset++] = row.hessian;
      }
    });
    const bool has_all_rows = num_rows == data_.num_rows(), is_constant = *is_constant_hessian_;
    if (!has_all_rows) device_.EnqueueWrite(indices_, 0, sizeof(data_size_t) * num_rows, indices);
    if (!is_constant) device_.EnqueueWrite(hessians_, 0, sizeof(score_t) * num_rows, hessians);
    device_.EnqueueWrite(gradients_, 0, sizeof(score_t) * num_rows, gradients);

    int log2_work_groups = 0;  // per tuple
    while (num_tuples << log2_work_groups < kTargetWorkGroups &&
           int64_t{kMinRowsPerWorkGroup} << log2_work_groups < num_rows) {
      ++log2_work_groups;
    }
    const std::string options = fmt::format(
        "-D POWER_FEATURE_WORKGROUPS={} -D USE_CONSTANT_BUF=0 -D USE_DP_FLOAT={:d} -D CONST_HESSIAN={:d}{} "
        "-cl-mad-enable -cl-no-signed-zeros -cl-fast-relaxed-math",
        log2_work_groups, is_double_, is_constant, has_all_rows ? " -D IGNORE_INDICES=1" : "");
    const char* source = tuples_.num_bins() == 16 ? kSource16 : tuples_.num_bins() == 64 ? kSource64 : kSource256;
    // Skip the remainder of the preprocessor lines that wrap each file in a raw string literal.
    source = std::strstr(source, "#endif") + std::strlen("#endif");
    device_.EnqueueKernel(
        source, fmt::format("histogram{}", tuples_.num_bins()), options,
        {(num_tuples << log2_work_groups) * cl::Device::kWorkGroupSize, 1},
        {tuples_.buffer(), masks_, data_.num_rows(), indices_, num_rows, gradients_,
         is_constant ? cl::Device::Argument(hessians[0]) : hessians_, partial_histograms_, counters_, histograms_});
    device_.EnqueueRead(histograms_, num_tuples * GetHistogramBytesPerTuple(), host_histograms_.get());
    device_.Flush();
  }

  template <typename Real>
  void UnpackHistograms(const DeviceBlock& block, HistogramEntry* histograms) const {
    for (const auto& [column, offset] : block.columns) {
      const Real* bin =
          static_cast<const Real*>(host_histograms_.get()) + size_t{2} * tuples_.slot(column) * tuples_.num_bins();
      const int bin_multiplier = tuples_.GetBinMultiplier(column);
      for (uint32_t value = 0; value < data_.column(column).num_values; ++value) {
        HistogramEntry sum = {};
        for (int i = 0; i < bin_multiplier; ++i, bin += 2) sum += HistogramEntry{bin[0], bin[1]};
        histograms[offset + value] = sum;
      }
    }
  }

  const BinnedData& data_;
  const ExecutionContext& execution_;
  const bool* is_constant_hessian_;
  bool is_double_;
  std::unique_ptr<HistogramBuilder> fallback_builder_;
  cl::Device device_;
  FeatureTuples tuples_;
  cl::SharedHandle indices_, gradients_, hessians_, counters_, partial_histograms_, histograms_;
  cl::SharedHandle masks_;  // an argument that the kernels ignore
  cl::SharedHandle host_rows_, host_histograms_;
  std::vector<DeviceBlock> blocks_;
  int num_fallback_blocks_ = 0;
  std::vector<Buffer<HistogramEntry>> histograms_by_thread_;
};

}  // namespace

std::unique_ptr<HistogramBuilder> CreateOpenClBuilder(const Config& config, const BinnedData& data,
                                                      const ExecutionContext& execution,
                                                      const bool* is_constant_hessian,
                                                      std::unique_ptr<HistogramBuilder> fallback_builder) {
  return std::make_unique<OpenClHistogramBuilder>(config, data, execution, is_constant_hessian,
                                                  std::move(fallback_builder));
}

}  // namespace LightGBM::ema_fs
