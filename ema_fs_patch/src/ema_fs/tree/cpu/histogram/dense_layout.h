#ifndef EMA_FS_TREE_CPU_HISTOGRAM_DENSE_LAYOUT_H_
#define EMA_FS_TREE_CPU_HISTOGRAM_DENSE_LAYOUT_H_

#include <ema_fs/tree/cpu/histogram/column_tile.h>
#include <ema_fs/tree/cpu/histogram/packed_tile.h>

#include <vector>

namespace LightGBM::ema_fs {

// Distributes a tree's dense columns over tiles. A tile whose columns are the same as in the previous tree reuses its
// copy.
class DenseLayout {
 public:
  // Packed copies may use `max_copy_bytes`, and the remaining columns are read in place. Columns with sparse storage
  // are always copied, and their values must fit in 16 bits. `allows_row_parallelism` is whether several threads may
  // accumulate one tile.
  void PrepareLayout(const ExecutionContext& execution, const BinnedData& data, const Kernels& kernels,
                     std::vector<SelectedColumn> columns, double max_copy_bytes, bool allows_row_parallelism,
                     std::vector<const Tile*>* tiles);

 private:
  std::vector<PackedTile> packed_tiles_;
  std::vector<ColumnTile> column_tiles_;
  Buffer<uint32_t> words_;  // storage of all packed tiles
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_CPU_HISTOGRAM_DENSE_LAYOUT_H_
