#ifndef EMA_FS_TREE_CPU_HISTOGRAM_COLUMN_TILE_H_
#define EMA_FS_TREE_CPU_HISTOGRAM_COLUMN_TILE_H_

#include <ema_fs/tree/cpu/histogram/tile.h>

#include <vector>

namespace LightGBM::ema_fs {

// A few dense columns, read in place. It needs no memory and no preparation, but a small leaf fetches a cache line for
// each value.
class ColumnTile : public Tile {
 public:
  static constexpr int kMaxColumns = 8;

  void Clear();

  // `dense` is the stored column of `selected_column`, or a dense copy of it.
  void AppendColumn(const BinnedData& data, SelectedColumn selected_column, const BinColumn& dense);

  void AccumulateHistograms(LeafShardRange shards, HistogramEntry* histograms) const override;

 private:
  struct Source {
    BinColumn column;
    const BinColumn* sparse;        // the sparse column of which `column` is a copy, or null
    size_t offset;                  // of the histogram entry of value 0
    const CoarseBinMapper* coarse;  // if not null, the coarse bins follow the entries of the values
  };

  void ScanSparseColumns(RowSpan span, HistogramEntry* histograms) const;

  std::vector<Source> sources_;
  // For the sparse columns: the cost of scanning all non-zeros, and of looking up one row. Both give identical sums.
  double scan_cost_ = 0, lookup_cost_ = 0;
  bool is_skewed_ = false;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_CPU_HISTOGRAM_COLUMN_TILE_H_
