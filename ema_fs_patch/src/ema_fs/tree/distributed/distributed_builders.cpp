#include <ema_fs/tree/distributed/distributed_builders.h>

#include <ema_fs/collective/collectives.h>
#include <ema_fs/common/execution_context.h>

#include <algorithm>
#include <limits>

namespace LightGBM::ema_fs {
namespace {

constexpr size_t kFeaturesPerBlock = 2 * kBatchSize;

// Bin 0 is never read if it is the most frequent bin, so it is not sent.
int GetFirstSentBin(const BinMetadata& metadata) { return metadata.most_freq_bin == 0; }

// Returns the features of each rank. Each feature is greedily assigned to the rank with the fewest bins.
std::vector<std::vector<SelectedFeature>> PartitionFeatures(const BinnedData& data,
                                                            std::vector<SelectedFeature> selection) {
  std::sort(selection.begin(), selection.end(), [&](SelectedFeature a, SelectedFeature b) {
    return data.feature(a.feature).real_index < data.feature(b.feature).real_index;
  });
  std::vector<std::vector<SelectedFeature>> partitions(Network::num_machines());
  std::vector<int64_t> num_bins_by_rank(partitions.size());
  for (const SelectedFeature& selected : selection) {
    const auto min_num_bins = std::min_element(num_bins_by_rank.begin(), num_bins_by_rank.end());
    *min_num_bins += GetBinMetadata(data, selected).num_bin - GetFirstSentBin(GetBinMetadata(data, selected));
    partitions[min_num_bins - num_bins_by_rank.begin()].push_back(selected);
  }
  return partitions;
}

class FeatureParallelHistogramBuilder : public HistogramBuilder {
 public:
  FeatureParallelHistogramBuilder(const BinnedData& data, std::unique_ptr<HistogramBuilder> local_builder)
      : data_(data), local_builder_(std::move(local_builder)) {}

  std::vector<const HistogramBlock*> PrepareLayout(const std::vector<SelectedFeature>& selection) override {
    return local_builder_->PrepareLayout(PartitionFeatures(data_, selection)[Network::rank()]);
  }

  void BuildHistograms(const RowPartitioner& rows, int leaf, const BlockFilter& is_required,
                       const HistogramCallback& callback) override {
    local_builder_->BuildHistograms(rows, leaf, is_required, callback);
  }

 private:
  const BinnedData& data_;
  std::unique_ptr<HistogramBuilder> local_builder_;
};

// One reduce-scatter per leaf. Every block is built, regardless of the BlockFilter.
class DataParallelHistogramBuilder : public HistogramBuilder {
 public:
  DataParallelHistogramBuilder(const TreeContext& context, std::unique_ptr<HistogramBuilder> local_builder)
      : config_(context.config),
        data_(context.data),
        execution_(context.execution),
        local_builder_(std::move(local_builder)),
        offset_by_feature_(data_.num_features()) {}

  std::vector<const HistogramBlock*> PrepareLayout(const std::vector<SelectedFeature>& selection) override {
    local_blocks_ = local_builder_->PrepareLayout(selection);
    std::vector<std::vector<SelectedFeature>> partitions = PartitionFeatures(data_, selection);
    offset_by_rank_.assign(1, 0);
    for (const std::vector<SelectedFeature>& partition : partitions) {
      size_t next_offset = offset_by_rank_.back();
      for (const SelectedFeature& selected : partition) {
        const BinMetadata& metadata = GetBinMetadata(data_, selected);
        offset_by_feature_[selected.feature] =
            std::exchange(next_offset, next_offset + metadata.num_bin - GetFirstSentBin(metadata));
      }
      offset_by_rank_.push_back(next_offset);
    }
    if (offset_by_rank_.back() * sizeof(HistogramEntry) > std::numeric_limits<comm_size_t>::max()) {
      Log::Fatal(
          "Histogram size per leaf (%zu bytes) exceeds the ReduceScatter limit of 2147483647 bytes. "
          "Reduce max_bin (currently %d).",
          offset_by_rank_.back() * sizeof(HistogramEntry), config_.max_bin);
    }

    std::vector<SelectedFeature>& partition = partitions[Network::rank()];
    std::stable_sort(partition.begin(), partition.end(), [&](SelectedFeature a, SelectedFeature b) {
      return GetBinMetadata(data_, a).num_bin > GetBinMetadata(data_, b).num_bin;
    });
    blocks_.assign(DivideRoundUp(partition.size(), kFeaturesPerBlock), {});
    for (size_t i = 0; i < partition.size(); ++i) {
      HistogramBlock& block = blocks_[i / kFeaturesPerBlock];
      block.AddSlot(partition[i], block.size, GetBinMetadata(data_, partition[i]).num_bin);
    }
    std::vector<const HistogramBlock*> blocks;
    for (const HistogramBlock& block : blocks_) blocks.push_back(&block);
    return blocks;
  }

  void BuildHistograms(const RowPartitioner& rows, int leaf, const BlockFilter&,
                       const HistogramCallback& callback) override {
    if (offset_by_rank_.back() == 0) return;
    if (!config_.use_quantized_grad) return ReduceHistograms<double>(rows, leaf, callback);
    // Quantized sums are sent as the narrowest integer type that can represent them.
    const int64_t max_sum =
        Network::GlobalSyncUpBySum<int64_t>(rows.leaf_count(leaf)) * (config_.num_grad_quant_bins + 1);
    if (max_sum <= std::numeric_limits<int16_t>::max()) return ReduceHistograms<int16_t>(rows, leaf, callback);
    if (max_sum <= std::numeric_limits<int32_t>::max()) return ReduceHistograms<int32_t>(rows, leaf, callback);
    ReduceHistograms<double>(rows, leaf, callback);
  }

 private:
  template <typename WireType>
  void ReduceHistograms(const RowPartitioner& rows, int leaf, const HistogramCallback& callback) {
    constexpr size_t kBytesPerEntry = 2 * sizeof(WireType);
    const auto num_bytes = static_cast<comm_size_t>(offset_by_rank_.back() * kBytesPerEntry);
    auto* send_values = reinterpret_cast<WireType*>(EnsureSize(&send_buffer_, num_bytes));
    const auto* received_values = reinterpret_cast<const WireType*>(EnsureSize(&receive_buffer_, num_bytes));
    local_builder_->BuildHistograms(
        rows, leaf, [](int) { return true; },
        [&](int block, const HistogramEntry* histograms, int) {
          for (const auto& [selected, offset] : local_blocks_[block]->slots) {
            const BinMetadata& metadata = GetBinMetadata(data_, selected);
            WireType* out = send_values + 2 * offset_by_feature_[selected.feature];
            for (int bin = GetFirstSentBin(metadata); bin < metadata.num_bin; ++bin, out += 2) {
              const HistogramEntry sum = bin == metadata.most_freq_bin ? HistogramEntry{} : histograms[offset + bin];
              out[0] = static_cast<WireType>(sum[0]);
              out[1] = static_cast<WireType>(sum[1]);
            }
          }
        });

    std::vector<comm_size_t> block_starts, block_lengths;
    for (size_t rank = 0; rank + 1 < offset_by_rank_.size(); ++rank) {
      block_starts.push_back(static_cast<comm_size_t>(offset_by_rank_[rank] * kBytesPerEntry));
      block_lengths.push_back(
          static_cast<comm_size_t>((offset_by_rank_[rank + 1] - offset_by_rank_[rank]) * kBytesPerEntry));
    }
    Network::ReduceScatter(send_buffer_.data(), num_bytes, sizeof(WireType), block_starts.data(), block_lengths.data(),
                           receive_buffer_.data(), num_bytes, ReduceElementwise<WireType, std::plus<WireType>>);

    const size_t local_offset = offset_by_rank_[Network::rank()];
    histograms_by_thread_.resize(std::max<size_t>(histograms_by_thread_.size(), execution_.GetMaxThreads()));
    execution_.ParallelFor(
        static_cast<int>(blocks_.size()),
        execution_.GetNumThreadsForCost(offset_by_rank_[Network::rank() + 1] - local_offset),
        [&](int block, int thread) {
          HistogramEntry* histograms = EnsureSize(&histograms_by_thread_[thread], blocks_[block].capacity());
          for (const auto& [selected, offset] : blocks_[block].slots) {
            const BinMetadata& metadata = GetBinMetadata(data_, selected);
            const WireType* in = received_values + 2 * (offset_by_feature_[selected.feature] - local_offset);
            for (int bin = GetFirstSentBin(metadata); bin < metadata.num_bin; ++bin, in += 2) {
              histograms[offset + bin] = HistogramEntry{1.0 * in[0], 1.0 * in[1]};
            }
          }
          callback(block, histograms, thread);
        });
  }

  const Config& config_;
  const BinnedData& data_;
  const ExecutionContext& execution_;
  std::unique_ptr<HistogramBuilder> local_builder_;
  std::vector<const HistogramBlock*> local_blocks_;
  std::vector<size_t> offset_by_feature_;  // of the feature's entries in a message
  std::vector<size_t> offset_by_rank_;     // of each rank's partition, followed by the total size
  std::vector<HistogramBlock> blocks_;
  Buffer<char> send_buffer_, receive_buffer_;
  std::vector<Buffer<HistogramEntry>> histograms_by_thread_;
};

}  // namespace

std::unique_ptr<HistogramBuilder> CreateDistributedBuilder(const TreeContext& context,
                                                           std::unique_ptr<HistogramBuilder> local_builder) {
  if (context.communicator.is_row_partitioned()) {
    return std::make_unique<DataParallelHistogramBuilder>(context, std::move(local_builder));
  }
  return context.communicator.is_distributed()
             ? std::make_unique<FeatureParallelHistogramBuilder>(context.data, std::move(local_builder))
             : std::move(local_builder);
}

}  // namespace LightGBM::ema_fs
