#include <ema_fs/data/binning/edges.h>

#include <algorithm>
#include <limits>

namespace LightGBM::ema_fs {

BinEdges::BinEdges(const double* sorted_edges, int num_edges, uint32_t nan_bin, size_t num_expected_values)
    : sorted_edges_(sorted_edges), num_edges_(num_edges), nan_bin_(nan_bin) {
  if (num_edges == 0 || num_edges > 255 || num_expected_values < 256) return;
  int tree_size = 2;
  while (tree_size <= num_edges) tree_size *= 2;
  search_tree_.resize(std::max(tree_size, 32));
  for (int level_size = 1; level_size < tree_size; level_size *= 2) {
    for (int i = 0; i < level_size; ++i) {
      const int edge_index = (2 * i + 1) * (tree_size / level_size / 2) - 1;
      search_tree_[level_size + i] = edge_index < num_edges ? static_cast<float>(sorted_edges[edge_index])
                                                            : std::numeric_limits<float>::infinity();
    }
  }
}

}  // namespace LightGBM::ema_fs
