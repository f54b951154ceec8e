#include <ema_fs/tree/cpu/row_partitioner.h>

#include <ema_fs/common/execution_context.h>
#include <ema_fs/common/pipelined_loop.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace LightGBM::ema_fs {
namespace {

// kMinShardRows amortizes the cost of a thread. A shard of more than kMaxShardRows does not fit in the L2 cache.
constexpr data_size_t kMinShardRows = 2048;
constexpr data_size_t kMaxShardRows = 49152;
// Limits the overhead per leaf, which has a span in every shard.
constexpr int kMaxShardsPerThread = 64;

// A stable partition: rows whose value is set in `is_retained_value` come first. Returns their number.
template <typename Reader>
data_size_t PartitionRows(Row* rows, data_size_t count, Row* scratch, const uint8_t* is_retained_value, Reader read) {
  // The predicates are evaluated a block at a time. With a load between every two stores, the CPU would stall on each
  // store address.
  constexpr int kBlockRows = 32;
  Row *retained_end = rows, *scratch_end = scratch;
  const auto partition_block = [&](const Row* block, auto rows_in_block) {
    const int size = rows_in_block;
    uint64_t retained_mask = 0;
#pragma GCC unroll 32
    for (int i = size - 1; i >= 0; --i) retained_mask = 2 * retained_mask + is_retained_value[read(block[i].index)];
#pragma GCC unroll 32
    for (int i = 0; i < size; ++i) {
      const size_t is_retained = retained_mask >> i & 1;
      *(is_retained ? retained_end : scratch_end) = block[i];
      retained_end += is_retained;
      scratch_end += 1 - is_retained;
    }
  };
  data_size_t row_offset = 0;
  for (; row_offset + kBlockRows <= count; row_offset += kBlockRows) {
    partition_block(rows + row_offset, std::integral_constant<int, kBlockRows>());
  }
  partition_block(rows + row_offset, count - row_offset);
  std::copy(scratch, scratch_end, retained_end);
  return static_cast<data_size_t>(retained_end - rows);
}

}  // namespace

void RowPartitioner::Reset(RowSet bag, const score_t* gradients, const score_t* hessians) {
  const int num_threads = std::clamp(bag.count / kMinShardRows, 1, execution_.GetMaxThreads());
  shards_.resize(num_threads *
                 std::clamp(DivideRoundUp(bag.count / num_threads, kMaxShardRows), 1, kMaxShardsPerThread));
  scratch_by_thread_.resize(execution_.GetMaxThreads());
  leaf_counts_.assign(1, bag.count);
  // Extra capacity, because the size of the bag varies slightly between trees.
  if (rows_.size() < size_t{kPrefetchRows} + bag.count) {
    EnsureSize(&rows_, size_t{kPrefetchRows} + bag.count + bag.count / 16);
  }
  std::fill_n(&rows_[bag.count], kPrefetchRows, Row{});
  execution_.ParallelFor(num_shards(), num_threads, [&](int shard, int) {
    const auto [begin, end] = GetPartRange(bag.count, shard, num_shards());
    Row* __restrict rows = rows_.data();
    for (data_size_t i = begin; i < end; ++i) rows[i] = {bag[i], gradients[bag[i]], hessians[bag[i]]};
    shards_[shard].spans.assign(1, {rows + begin, end - begin});
  });
}

void RowPartitioner::SplitLeaf(int leaf, const BinColumn& column, const std::vector<ValueRange>& left_ranges,
                               bool is_left_larger) {
  is_retained_value_.assign(column.num_values, !is_left_larger);
  for (const ValueRange& range : left_ranges) {
    const uint32_t last = std::min(range.last, column.num_values - 1);
    if (range.first <= last) std::memset(&is_retained_value_[range.first], is_left_larger, last - range.first + 1);
  }
  execution_.ParallelFor(num_shards(), execution_.GetNumThreadsForCost(leaf_counts_[leaf]), [&](int shard, int thread) {
    std::vector<RowSpan>& spans = shards_[shard].spans;
    const RowSpan span = spans[leaf];
    Row* scratch = EnsureSize(&scratch_by_thread_[thread], rows_.size() / num_shards() + 2);
    const data_size_t count = DispatchValueReader(column, [&](auto read) {
      return PartitionRows(const_cast<Row*>(span.first), span.count, scratch, is_retained_value_.data(), read);
    });
    spans[leaf].count = count;
    spans.push_back({span.first + count, span.count - count});
    if (!is_left_larger) std::swap(spans[leaf], spans.back());
  });
  data_size_t right_count = 0;
  for (const Shard& shard : shards_) right_count += shard.spans.back().count;
  leaf_counts_[leaf] -= right_count;
  leaf_counts_.push_back(right_count);
}

void RowPartitioner::RevertSplit(int leaf) {
  for (Shard& shard : shards_) {
    const RowSpan left = shard.spans[leaf], right = shard.spans.back();
    shard.spans[leaf] = {std::min(left.first, right.first), left.count + right.count};
    shard.spans.pop_back();
  }
  leaf_counts_[leaf] += leaf_counts_.back();
  leaf_counts_.pop_back();
}

GradientStats RowPartitioner::SumGradients(int leaf, bool is_sequential, double* squared_gradient_sum) const {
  std::vector<std::pair<HistogramEntry, double>> partial_sums(is_sequential ? 1 : num_shards());
  execution_.ParallelFor(num_shards(), is_sequential ? 1 : execution_.GetNumThreadsForCost(leaf_counts_[leaf]),
                         [&](int shard, int) {
                           auto [sum, partial_squared_sum] = partial_sums[is_sequential ? 0 : shard];
                           for (const Row& row : span(leaf, shard)) {
                             sum += WidenGradientPair(row);
                             partial_squared_sum += WidenGradientPair(row)[0] * WidenGradientPair(row)[0];
                           }
                           partial_sums[is_sequential ? 0 : shard] = {sum, partial_squared_sum};
                         });
  HistogramEntry total = {};
  for (const auto& [sum, partial_squared_sum] : partial_sums) {
    total += sum;
    if (squared_gradient_sum) *squared_gradient_sum += partial_squared_sum;
  }
  return {total[0], total[1], leaf_counts_[leaf]};
}

RowsByLeaf RowPartitioner::GetRowsByLeaf() const {
  RowsByLeaf rows_by_leaf(num_leaves());
  const double num_rows = std::accumulate(leaf_counts_.begin(), leaf_counts_.end(), 0.0);
  execution_.ParallelFor(num_leaves(), execution_.GetNumThreadsForCost(num_rows), [&](int leaf, int) {
    rows_by_leaf[leaf].resize(leaf_count(leaf));
    ForEachRow(leaf, [next = rows_by_leaf[leaf].data()](const Row& row) mutable { *next++ = row.index; });
  });
  return rows_by_leaf;
}

void RowPartitioner::UpdateScores(const std::vector<double>& leaf_outputs, double* scores) const {
  execution_.ParallelFor(num_shards(), execution_.GetNumThreadsForCost(static_cast<double>(rows_.size())),
                         [&](int shard, int) {
                           for (int leaf = 0; leaf < num_leaves(); ++leaf) {
                             const double value = leaf_outputs[leaf];
                             const RowSpan rows = span(leaf, shard);
                             RunPipelinedLoop(
                                 rows.count, [=](size_t i) { return rows.first[i].index; },
                                 [=](size_t, size_t row) { scores[row] += value; });
                           }
                         });
}

}  // namespace LightGBM::ema_fs
