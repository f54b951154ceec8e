#ifndef EMA_FS_TREE_CPU_ROW_PARTITIONER_H_
#define EMA_FS_TREE_CPU_ROW_PARTITIONER_H_

#include <LightGBM/meta.h>
#include <ema_fs/common/buffer.h>
#include <ema_fs/common/execution_context.h>
#include <ema_fs/common/row_set.h>
#include <ema_fs/data/feature.h>
#include <ema_fs/kernels/kernels.h>
#include <ema_fs/tree/leaf.h>

#include <cstring>
#include <vector>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace LightGBM::ema_fs {

// A row index is stored with its gradient and hessian, so that those of a leaf are contiguous.
struct Row {
  data_size_t index;
  score_t gradient, hessian;
};

inline FloatHistogramEntry GetGradientPair(const Row& row) {
  FloatHistogramEntry pair;
  std::memcpy(&pair, &row.gradient, sizeof(pair));
  return pair;
}

inline HistogramEntry WidenGradientPair(FloatHistogramEntry pair) {
#ifdef __SSE2__
  // One instruction, where GCC would emit five.
  return _mm_cvtps_pd(_mm_castsi128_ps(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(&pair))));
#else
  return __builtin_convertvector(pair, HistogramEntry);
#endif
}

inline HistogramEntry WidenGradientPair(const Row& row) { return WidenGradientPair(GetGradientPair(row)); }

// The prefetch distance of the kernels. That many Rows are readable past the end of any span.
constexpr int kPrefetchRows = 24;

struct RowSpan {
  const Row* first;
  data_size_t count;

  const Row* begin() const { return first; }
  const Row* end() const { return first + count; }
};

// The assignment of rows to leaves.
//
// The bag is divided into shards that are partitioned independently, so a split needs no second step to merge the
// results of the threads. A leaf has one span in each shard. In shard order, its row indices are ascending.
class RowPartitioner {
 public:
  explicit RowPartitioner(const ExecutionContext& execution) : execution_(execution) {}

  // Assigns all rows of `bag` to leaf 0.
  void Reset(RowSet bag, const score_t* gradients, const score_t* hessians);

  // Moves the rows of `leaf` whose value in the dense `column` is not in `left_ranges` to a new leaf. `is_left_larger`
  // is a hint that affects speed only.
  void SplitLeaf(int leaf, const BinColumn& column, const std::vector<ValueRange>& left_ranges, bool is_left_larger);

  // Reverts the latest split. The row indices are ascending again only if one of its children was empty.
  void RevertSplit(int leaf);

  // Calls transform(index in the bag, row) for every row. Valid only before the first split.
  template <typename Transform>
  void TransformRows(Transform transform) {
    execution_.ParallelForRanges(leaf_counts_[0], 3, [&](data_size_t begin, data_size_t end) {
      for (data_size_t i = begin; i < end; ++i) transform(i, &rows_[i]);
    });
  }

  int num_leaves() const { return static_cast<int>(leaf_counts_.size()); }
  int num_shards() const { return static_cast<int>(shards_.size()); }
  data_size_t leaf_count(int leaf) const { return leaf_counts_[leaf]; }
  RowSpan span(int leaf, int shard) const { return shards_[shard].spans[leaf]; }

  template <typename Visitor>
  void ForEachRow(int leaf, Visitor visit) const {
    for (const Shard& shard : shards_) {
      for (const Row& row : shard.spans[leaf]) visit(row);
    }
  }

  // With `is_sequential`, sums in row order, as LightGBM does with deterministic=true. Adds the squared gradients to
  // `squared_gradient_sum`, unless it is null.
  GradientStats SumGradients(int leaf, bool is_sequential, double* squared_gradient_sum = nullptr) const;

  RowsByLeaf GetRowsByLeaf() const;

  // Adds each leaf's output to the scores of its rows.
  void UpdateScores(const std::vector<double>& leaf_outputs, double* scores) const;

 private:
  struct alignas(64) Shard {
    std::vector<RowSpan> spans;  // by leaf
  };

  const ExecutionContext& execution_;
  Buffer<Row> rows_;
  std::vector<Shard> shards_;
  std::vector<data_size_t> leaf_counts_;
  std::vector<uint8_t> is_retained_value_;      // by stored value
  std::vector<Buffer<Row>> scratch_by_thread_;  // the rows of the child that is moved, during a split
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_CPU_ROW_PARTITIONER_H_
