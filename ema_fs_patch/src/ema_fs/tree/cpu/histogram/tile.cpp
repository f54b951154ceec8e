#include <ema_fs/tree/cpu/histogram/tile.h>

#include <ema_fs/common/execution_context.h>

#include <algorithm>

namespace LightGBM::ema_fs {
namespace {

// The fixed cost of a tile, in nanoseconds: clearing, storing and searching its histograms.
constexpr double kCostPerEntry = 1;
constexpr double kCostPerFeature = 15;
// The minimum ratio of the cost of a part's rows to the fixed cost of its partial histograms.
constexpr double kMinPartCostRatio = 8;
// With this many tiles per thread, parallelism over tiles is sufficient.
constexpr int kTilesPerThread = 4;

}  // namespace

void AppendColumnSlots(const BinnedData& data, SelectedColumn column, size_t offset, HistogramBlock* block) {
  for (const SelectedFeature* selected = column.selection; selected != column.selection + column.num_features;
       ++selected) {
    const size_t first_bin_offset = selected->coarse ? 0 : data.feature(selected->feature).first_value;
    block->AddSlot(*selected, offset + first_bin_offset, GetBinMetadata(data, *selected).num_bin);
  }
  if (!column.selection->coarse) block->size = std::max(block->size, offset + data.column(column.column).num_values);
}

void TileScheduler::BuildHistograms(const ExecutionContext& execution, const std::vector<const Tile*>& tiles,
                                    const RowPartitioner& rows, int leaf, bool is_sequential,
                                    const HistogramBuilder::BlockFilter& is_required,
                                    const HistogramBuilder::HistogramCallback& callback) {
  const int max_threads = execution.GetMaxThreads(), num_tiles = static_cast<int>(tiles.size());
  if (num_tiles == 0) return;
  const int max_parts =
      is_sequential
          ? 1
          : std::min({max_threads, rows.num_shards(), DivideRoundUp(kTilesPerThread * max_threads, num_tiles)});
  while (num_pending_parts_.size() < tiles.size()) num_pending_parts_.emplace_back();
  tasks_.clear();
  double total_cost = 0;
  int num_partials = 0;
  for (int index = 0; index < num_tiles; ++index) {
    if (!is_required(index)) continue;
    const Tile& tile = *tiles[index];
    const double row_cost = tile.cost_per_row * rows.leaf_count(leaf);
    const double fixed_cost = kCostPerEntry * tile.size + kCostPerFeature * tile.slots.size();
    const int num_parts =
        static_cast<int>(std::clamp<double>(row_cost / (kMinPartCostRatio * fixed_cost), 1, max_parts));
    for (int part = 0; part < num_parts; ++part) tasks_.push_back({index, part, num_parts, num_partials});
    if (num_parts > 1) num_partials += num_pending_parts_[index] = num_parts;
    total_cost += row_cost + fixed_cost;
  }
  // Orders the tasks so that each thread's range of tasks reads the shards that it partitioned.
  if (num_partials > 0) {
    const auto get_relative_position = [&](const Task& task) {
      return task.num_parts > 1 ? (task.part + 0.5) / task.num_parts : (task.tile + 0.5) / num_tiles;
    };
    std::stable_sort(tasks_.begin(), tasks_.end(),
                     [&](const Task& a, const Task& b) { return get_relative_position(a) < get_relative_position(b); });
  }
  histograms_by_thread_.resize(std::max<size_t>(histograms_by_thread_.size(), max_threads));
  partial_histograms_.resize(std::max<size_t>(partial_histograms_.size(), num_partials));

  execution.ParallelFor(
      static_cast<int>(tasks_.size()), execution.GetNumThreadsForCost(total_cost), [&](int index, int thread) {
        const Task& task = tasks_[index];
        const Tile& tile = *tiles[task.tile];
        HistogramEntry* histograms = EnsureSize(
            task.num_parts > 1 ? &partial_histograms_[task.first_partial + task.part] : &histograms_by_thread_[thread],
            tile.capacity());
        const auto [first_shard, end_shard] = GetPartRange(rows.num_shards(), task.part, task.num_parts);
        tile.AccumulateHistograms({rows, leaf, first_shard, end_shard}, histograms);
        if (task.num_parts > 1) {
          if (num_pending_parts_[task.tile].fetch_sub(1, std::memory_order_acq_rel) > 1) return;
          histograms = partial_histograms_[task.first_partial].data();
          for (int part = 1; part < task.num_parts; ++part) {
            std::transform(histograms, histograms + tile.size, partial_histograms_[task.first_partial + part].data(),
                           histograms, std::plus<>());
          }
        }
        callback(task.tile, histograms, thread);
      });
}

}  // namespace LightGBM::ema_fs
