#ifndef EMA_FS_TREE_CPU_HISTOGRAM_TILE_H_
#define EMA_FS_TREE_CPU_HISTOGRAM_TILE_H_

#include <ema_fs/common/buffer.h>
#include <ema_fs/tree/cpu/histogram/histogram_builder.h>

#include <atomic>
#include <deque>
#include <type_traits>
#include <vector>

namespace LightGBM::ema_fs {

// The rows of a leaf in a range of consecutive shards.
struct LeafShardRange {
  const RowPartitioner& rows;
  int leaf, first_shard, end_shard;

  template <typename Visitor>
  void ForEachSpan(Visitor visit) const {
    for (int shard = first_shard; shard < end_shard; ++shard) visit(rows.span(leaf, shard));
  }
};

// A HistogramBlock that the CPU accumulates in one pass over the rows, in row order.
class Tile : public HistogramBlock {
 public:
  virtual ~Tile() = default;

  // Overwrites the first `size` entries of `histograms`.
  virtual void AccumulateHistograms(LeafShardRange shards, HistogramEntry* histograms) const = 0;

  double cost_per_row = 0;  // estimate, in nanoseconds
};

// The selected features of one bin column.
struct SelectedColumn {
  int column;
  const SelectedFeature* selection;
  int num_features;
};

// Appends a slot to `block` for each selected feature of `column`, whose entries start at `offset`.
void AppendColumnSlots(const BinnedData& data, SelectedColumn column, size_t offset, HistogramBlock* block);

// Distributes the accumulation of tiles over the threads, in one parallel loop.
class TileScheduler {
 public:
  // With few tiles and many rows, the rows of a tile are divided among threads. That changes the rounding of the sums,
  // and `is_sequential` disables it.
  void BuildHistograms(const ExecutionContext& execution, const std::vector<const Tile*>& tiles,
                       const RowPartitioner& rows, int leaf, bool is_sequential,
                       const HistogramBuilder::BlockFilter& is_required,
                       const HistogramBuilder::HistogramCallback& callback);

 private:
  struct Task {
    int tile, part, num_parts;
    int first_partial;  // index of the tile's first buffer in partial_histograms_, if num_parts > 1
  };

  std::vector<Task> tasks_;
  std::vector<Buffer<HistogramEntry>> histograms_by_thread_, partial_histograms_;
  std::deque<std::atomic<int>> num_pending_parts_;  // by tile
};

// Calls `body` with `value` as a compile-time constant, if it is in [1, kMaxValue].
template <int kMaxValue, typename Body>
void DispatchConstant(int value, Body body) {
  if (value == kMaxValue) return body(std::integral_constant<int, kMaxValue>());
  if constexpr (kMaxValue > 1) DispatchConstant<kMaxValue - 1>(value, body);
}

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_CPU_HISTOGRAM_TILE_H_
