// The SIMD kernels. They are written once, compiled for each vector width and selected at run time. Results are
// bit-identical at all widths.
#ifndef EMA_FS_KERNELS_KERNELS_H_
#define EMA_FS_KERNELS_KERNELS_H_

#include <ema_fs/common/split_params.h>
#include <ema_fs/kernels/loss.h>

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace LightGBM::ema_fs {

// A histogram entry: the sum of gradients and the sum of hessians.
typedef double HistogramEntry __attribute__((vector_size(16)));
typedef float FloatHistogramEntry __attribute__((vector_size(8)));

constexpr int kCoarseBins = 16;
// The maximum number of 32-bit words in a row of a packed tile. The joint histograms of its 16 feature pairs exactly
// fill a 32 kB L1 cache.
constexpr int kMaxWordsPerRow = 4;

// Maps the stored values of an 8-bit column to coarse bins.
struct ByteCoarseBinMapper {
  uint8_t thresholds[kCoarseBins];  // [b]: the last value before coarse bin b, for b > 0; 255 if unused
  uint8_t zero_bin, missing_value, missing_bin;
};

// Numerical features are stored and searched in batches, one feature per SIMD lane.
constexpr int kBatchSize = 8;

struct alignas(64) BatchEntry {
  double gradient[kBatchSize], hessian[kBatchSize];
};

// The histograms of a batch have num_bin + 1 entries. A lane is zero past its last bin, and at bin 0 if that is the
// most frequent bin. The missing-value bin is zero too, and its sums are in the last entry.
struct alignas(64) BatchMetadata {
  double lane_num_bins[kBatchSize];                           // 0 for an unused lane
  double most_freq_bin[kBatchSize], missing_bin[kBatchSize];  // as in BinMetadata
  double monotone_type[kBatchSize];                           // -1, 0 or 1
  int num_bin;                                                // the maximum over the lanes
  bool has_missing_bin, has_nonzero_most_freq_bin;            // each is true if any lane has one
  bool is_single_lane;  // only lane 0 is in use, and entries are HistogramEntry instead of BatchEntry
};

// Restrictions on the split search of a batch. Either pointer may be null.
struct BatchLimits {
  const double* thresholds;  // [lane]: the only threshold to evaluate
  const double* bounds;      // [threshold][left min, left max, right min, right max][lane]
};

// The best split of each lane.
struct alignas(64) BatchSplits {
  double gain[kBatchSize];  // -infinity if there is no valid split
  double threshold[kBatchSize];
  double missing_left[kBatchSize];
  double gradient[kBatchSize], hessian[kBatchSize], count[kBatchSize];  // of the left child, in histogram units
  double splittable[kBatchSize];  // LightGBM searches a feature in a leaf's children only if this is not 0
};

// One split of a tree, applied to a block of rows: rows in `source_leaf` move to `target_leaf` if their byte in `plane`
// matches. A plane is an array with one byte per row, derived from the bin of one feature.
struct SplitInstruction {
  uint32_t plane;
  uint8_t source_leaf, target_leaf;
  uint8_t first_byte, span;  // matches [first_byte, first_byte + span] modulo 256, unless `span` is kSetSpan
};
// The `span` of an instruction that matches the bytes of the next ByteSet.
constexpr uint8_t kSetSpan = 255;
struct ByteSet {
  uint8_t bits[32];
};
constexpr int kTreeProgramBlockRows = 512;

// The bin edges of one feature. BinEdges in data/binning/edges.h builds this.
struct EdgeTable {
  const double* sorted;
  int count;
  const float* search_tree;  // null, or the edges in Eytzinger layout from index 1, in at least 32 elements
  uint32_t nan_bin;
};

// A split in the input of Kernels::compute_shap_values. The index of the edge to its left child is 2 * split + 1, and
// that of the edge to its right child is 2 * split + 2.
struct ShapSplit {
  int column_index;   // in the SHAP value array
  int previous_edge;  // the nearest ancestor edge that tests the same column, or 0
  int depth, side;
};

// The coefficients of an edge at one quadrature point. They depend on whether a row satisfies all conditions on the
// edge's column so far, first violates one at this edge, or already violated one at an ancestor. The factors of an edge
// to a leaf include the leaf's output.
struct ShapPoint {
  double factor_satisfied, factor_violated, factor_already_violated, contribution_satisfied, contribution_violated;
};

struct ShapTree {
  const ShapSplit* splits;
  const int* traversal;  // depth-first: a split's index on entry, and its bitwise complement on exit
  int num_steps, num_points;
  const ShapPoint* points;  // [edge - 1][point]
};

struct Kernels {
  int vector_bits;

  // Sets out[column * pitch + i] to rows[i][column]. The rows contain float32 or float64 values.
  void (*transpose_rows)(const void* const* rows, bool is_float32, int count, int num_columns, size_t pitch,
                         double* out);

  // Copies the values and their positions, omitting those whose magnitude is at most `zero_threshold` and, if
  // `drop_nan`, NaN. Returns the number copied.
  int (*compact_nonzero_values)(const double* values, int count, double zero_threshold, bool drop_nan, double* out,
                                int32_t* positions);

  void (*find_bins)(const EdgeTable& edges, const double* values, int count, uint32_t* bins);

  // Sets out[i] to codes[i] - base, clamped to [0, 255].
  void (*narrow_codes)(const uint32_t* codes, int count, uint32_t base, uint8_t* out);

  void (*compute_exp_gradients)(const ExpLoss& loss, const LossRows& rows);

  // The arrays of consecutive classes are `stride` elements apart. `scratch` has kBatchSize doubles per class.
  void (*compute_softmax_gradients)(int num_classes, double hessian_factor, size_t stride, const LossRows& rows,
                                    double* scratch);

  // Adds the gradient and hessian of each pair in a query to both of its rows. Returns the sum of the magnitudes of
  // those gradients.
  double (*compute_lambdarank_gradients)(const LambdarankLoss& loss, bool normalize_by_score_delta,
                                         const RankedRows& rows);

  // Sets out[i] to the coarse bin of values[i]. `out` may equal `values`.
  void (*coarsen_bins)(const ByteCoarseBinMapper& mapper, const uint8_t* values, int count, uint8_t* out);

  // Interleaves columns of 8-bit or 16-bit values into `count` rows of 1 to kMaxWordsPerRow words. It always reads as
  // many columns as fill kMaxWordsPerRow words.
  void (*interleave_columns)(const void* const* columns, int value_bits, int words_per_row, int count, uint32_t* out);

  // A joint histogram is indexed by [second feature's coarse bin][first feature's coarse bin]. Adds the two marginal
  // histograms of each to the next 2 * kCoarseBins entries of `histograms`.
  void (*add_marginal_histograms)(const FloatHistogramEntry* joint_histograms, int count, HistogramEntry* histograms);

  // Transposes the histograms of a batch into lanes. Each must be readable for num_bin + kBatchSize entries.
  void (*transpose_histograms)(const BatchMetadata& metadata, const HistogramEntry* const* histograms, double gradient,
                               double hessian, BatchEntry* out);

  void (*subtract_histograms)(double* minuend, const double* subtrahend, size_t count);

  // Evaluates every threshold. Meanwhile it prefetches the same number of entries from `prefetch_address`.
  void (*scan_thresholds)(const LeafSums& leaf, const BatchMetadata& metadata, const BatchLimits& limits,
                          const BatchEntry* entries, const void* prefetch_address, BatchSplits* out);

  // Sets ranks[i] to the number of keys less than keys[i]. Both arrays need count + kBatchSize elements.
  void (*compute_ranks)(double* keys, int count, int64_t* ranks);

  // Executes `instructions` on `count` rows that start in leaf 0. `planes` and `leaf_indices` must be padded to a
  // multiple of 64 rows.
  void (*execute_splits)(const SplitInstruction* instructions, int num_instructions, const ByteSet* byte_sets,
                         const uint8_t* const* planes, int count, uint8_t* leaf_indices);

  // Sets bit r of left_masks[i] if values[slots[i]][r] <= thresholds[i], for kBatchSize rows.
  void (*compare_rows)(const double* values, const uint32_t* slots, const double* thresholds, int count,
                       uint8_t* left_masks);

  // Adds a tree's contributions for kBatchSize rows to shap_values[column_index][row]. Bit r of left_masks[split] is
  // set if row r goes left. `satisfied_masks` needs one byte per edge, and `scratch` needs 2 * num_points * kBatchSize
  // doubles per tree level.
  void (*compute_shap_values)(const ShapTree& tree, const uint8_t* left_masks, uint8_t* satisfied_masks,
                              double* scratch, double* shap_values);
};

// Returns the widest kernels that the CPU supports, within the limit of SetMaxVectorBits. The default limit is the
// value that EMA_FS_VECTOR_BITS had when the library was loaded.
const Kernels& GetKernels();

// `max_bits` is 128, 256, 512, or empty for no limit. Thread-safe, since all widths give identical results.
void SetMaxVectorBits(std::string_view max_bits);

extern const Kernels kKernels128, kKernels256, kKernels512;

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_KERNELS_KERNELS_H_
