#ifndef EMA_FS_TREE_CPU_HISTOGRAM_SPARSE_LAYOUT_H_
#define EMA_FS_TREE_CPU_HISTOGRAM_SPARSE_LAYOUT_H_

#include <ema_fs/tree/cpu/histogram/sparse_tile.h>

#include <vector>

namespace LightGBM::ema_fs {

// Distributes sparse columns of one resolution over tiles.
//
// Filling a tile costs more than all of a tree's passes over it. So if a tree selects a large fraction of the candidate
// columns, the tiles store all of them, and later trees reuse the tiles.
class SparseLayout {
 public:
  // `candidate_sources` has the columns that later trees are likely to select.
  void PrepareLayout(const ExecutionContext& execution, const BinnedData& data,
                     const std::vector<SelectedColumn>& columns,
                     const std::vector<SparseTile::Source>& candidate_sources, std::vector<const Tile*>* tiles);

 private:
  void FillTiles(const ExecutionContext& execution, const BinnedData& data,
                 const std::vector<SparseTile::Source>& sources);

  std::vector<SparseTile> tiles_;
  std::vector<bool> is_cached_;  // by column
  double cached_density_ = 0;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_CPU_HISTOGRAM_SPARSE_LAYOUT_H_
