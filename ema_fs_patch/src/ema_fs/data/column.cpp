#include <ema_fs/data/column.h>

namespace LightGBM::ema_fs {

BinColumn GetColumnView(Bin* storage, uint32_t num_values) {
  const Bin::SparseView sparse = storage->GetSparseView();
  if (sparse.fast_index != nullptr) return {sparse.values, sparse.bits, num_values, sparse};
  uint8_t bits;
  bool is_sparse;
  BinIterator* unused_iterator;
  const void* values = storage->GetColWiseData(&bits, &is_sparse, &unused_iterator);
  return {values, bits, num_values, sparse};
}

ColumnCursor::ColumnCursor(const BinColumn& column, data_size_t row) : column_(&column), row_(row) {
  const Bin::SparseView& sparse = column.sparse;
  if (column.is_dense() || sparse.count == 0) return;
  entry_row_ = sparse.deltas[0];
  if (const size_t fast_index_slot = row >> sparse.fast_index_shift; fast_index_slot < sparse.fast_index->size()) {
    std::tie(entry_, entry_row_) = (*sparse.fast_index)[fast_index_slot];
  }
  while (entry_ < sparse.count && entry_row_ < row) entry_row_ += sparse.deltas[++entry_];
}

}  // namespace LightGBM::ema_fs
