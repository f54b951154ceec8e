#ifndef EMA_FS_TREE_CPU_HISTOGRAM_SPARSE_TILE_H_
#define EMA_FS_TREE_CPU_HISTOGRAM_SPARSE_TILE_H_

#include <ema_fs/common/buffer.h>
#include <ema_fs/tree/cpu/histogram/tile.h>

#include <vector>

namespace LightGBM::ema_fs {

// Some sparse columns in CSR format: for each row, the indices of the histogram entries that it updates.
class SparseTile : public Tile {
 public:
  struct Source {
    int column;
    const CoarseBinMapper* coarse;
    size_t offset = 0;  // of the histogram entry of value 0
  };

  static size_t GetNumHistogramEntries(const BinnedData& data, const Source& source) {
    return source.coarse ? source.coarse->metadata.num_bin : data.column(source.column).num_values;
  }

  // Copies the columns of `sources`. It does not add slots for their features.
  void CopyColumns(const ExecutionContext& execution, const BinnedData& data, std::vector<Source> sources);

  const std::vector<Source>& sources() const { return sources_; }

  void AccumulateHistograms(LeafShardRange shards, HistogramEntry* histograms) const override;

 private:
  template <typename Entry>
  void ScatterEntries(const BinnedData& data, data_size_t begin, data_size_t end, uint32_t start,
                      data_size_t block_rows);

  bool has_short_entries() const { return size <= 1 << 16; }

  std::vector<Source> sources_;
  Buffer<uint32_t> row_starts_;  // offsets in entries_; num_rows + 1 elements
  Buffer<uint8_t> entries_;      // 16-bit or 32-bit indices
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_CPU_HISTOGRAM_SPARSE_TILE_H_
