#ifndef EMA_FS_TREE_CPU_HISTOGRAM_PACKED_TILE_H_
#define EMA_FS_TREE_CPU_HISTOGRAM_PACKED_TILE_H_

#include <ema_fs/tree/cpu/histogram/tile.h>

#include <vector>

namespace LightGBM::ema_fs {

// A row-major copy of some columns. A pass loads a row's index and gradient pair once for all columns, and a small leaf
// fetches one cache line per row. A row consists of 32-bit words, a word consists of fields, and each field causes one
// histogram update.
class PackedTile : public Tile {
 public:
  enum Encoding {
    kNibblePairs,  // one byte stores the coarse bins of two features
    kBytes,        // one byte stores a column's value
    kShorts,       // two bytes store a column's value
  };

  static constexpr int GetColumnsPerWord(Encoding encoding) {
    return encoding == kNibblePairs ? 8 : encoding == kBytes ? 4 : 2;
  }
  static constexpr int GetMaxColumns(Encoding encoding) { return GetColumnsPerWord(encoding) * kMaxWordsPerRow; }

  // Sets the tile's `columns`, and `words` as the storage of their copy. Returns whether it must be repacked.
  bool AssignColumns(const BinnedData& data, const Kernels& kernels, Encoding encoding, const SelectedColumn* columns,
                     int count, uint32_t* words);

  // Copies the rows [begin, end). Thread-safe.
  void PackRows(data_size_t begin, data_size_t end) const;

  void AccumulateHistograms(LeafShardRange shards, HistogramEntry* histograms) const override;

 private:
  struct Source {
    const BinColumn* column;
    const CoarseBinMapper* coarse;

    bool operator==(const Source& other) const { return column == other.column && coarse == other.coarse; }
  };

  void AccumulatePairs(LeafShardRange shards, HistogramEntry* histograms) const;

  const Kernels* kernels_ = nullptr;
  Encoding encoding_ = kBytes;
  std::vector<Source> sources_;
  uint32_t* words_ = nullptr;
  size_t entries_per_column_ = 0;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TREE_CPU_HISTOGRAM_PACKED_TILE_H_
