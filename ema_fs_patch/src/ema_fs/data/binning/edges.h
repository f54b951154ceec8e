#ifndef EMA_FS_DATA_BINNING_EDGES_H_
#define EMA_FS_DATA_BINNING_EDGES_H_

#include <ema_fs/kernels/kernels.h>

#include <vector>

namespace LightGBM::ema_fs {

// The bin edges of a numerical column, prepared for Kernels::find_bins. The bin of a value is the number of edges below
// it.
class BinEdges {
 public:
  // `sorted_edges` must outlive this object. If `num_expected_values` is small, no search tree is built.
  BinEdges(const double* sorted_edges, int num_edges, uint32_t nan_bin, size_t num_expected_values);

  void FindBins(const Kernels& kernels, const double* values, int count, uint32_t* bins) const {
    kernels.find_bins({sorted_edges_, num_edges_, search_tree_.empty() ? nullptr : search_tree_.data(), nan_bin_},
                      values, count, bins);
  }

 private:
  const double* sorted_edges_;
  int num_edges_;
  uint32_t nan_bin_;
  std::vector<float> search_tree_;
};

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_DATA_BINNING_EDGES_H_
