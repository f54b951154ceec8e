#include <ema_fs/predict/sparse_output.h>

#include <ema_fs/data/binning/types.h>

#include <limits>

namespace LightGBM::ema_fs {
namespace {

template <typename Indptr, typename Value>
void WriteSparseContributions(const ExecutionContext& execution, const Predictor& predictor, const Input& input,
                              const SparseOutput& out) {
  const int64_t num_rows = input.num_rows;
  const int64_t major_size = out.is_csr ? num_rows : std::max(input.num_columns, predictor.num_columns()) + 1;
  const Predictor::IndicesByClass columns = predictor.GetContributingColumns();
  std::vector<int64_t> class_offsets = {0};
  for (const std::vector<int>& class_columns : columns) {
    const int64_t num_entries = num_rows * static_cast<int64_t>(class_columns.size());
    if (num_entries > std::numeric_limits<Indptr>::max()) {
      Log::Fatal("The contributions have %lld entries, too many for 32-bit index pointers. Predict fewer rows per call",
                 static_cast<long long>(num_entries));
    }
    class_offsets.push_back(class_offsets.back() + num_entries);
  }
  std::unique_ptr<Indptr[]> indptr(new Indptr[out.lengths[1] = (major_size + 1) * predictor.num_classes()]);
  std::unique_ptr<Value[]> values(new Value[out.lengths[0] = class_offsets.back()]);
  std::unique_ptr<int32_t[]> indices(new int32_t[class_offsets.back()]);

  Indptr* indptr_entry = indptr.get();
  for (const std::vector<int>& class_columns : columns) {
    for (int64_t major_index = 0, num_preceding = 0, width = class_columns.size(); major_index <= major_size;
         ++major_index) {
      *indptr_entry++ = static_cast<Indptr>(out.is_csr ? major_index * width : num_preceding * num_rows);
      num_preceding += num_preceding < width && class_columns[num_preceding] == major_index;
    }
  }
  predictor.PredictContributions(
      execution, input, columns, [&](data_size_t row, int class_id, const double* shap_values) {
        const std::vector<int>& class_columns = columns[class_id];
        for (size_t i = 0; i < class_columns.size(); ++i) {
          const size_t offset =
              class_offsets[class_id] + (out.is_csr ? row * class_columns.size() + i : i * num_rows + row);
          indices[offset] = out.is_csr ? class_columns[i] : row;
          values[offset] = static_cast<Value>(shap_values[i]);
        }
      });
  *out.indptr = indptr.release();
  *out.indices = indices.release();
  *out.values = values.release();
}

}  // namespace

void PredictSparseContributions(const ExecutionContext& execution, const Predictor& predictor, const Input& input,
                                const SparseOutput& out) {
  DispatchSparseTypes(out.indptr_type, out.data_type, [&](auto indptr_entry, auto value) {
    WriteSparseContributions<decltype(indptr_entry), decltype(value)>(execution, predictor, input, out);
  });
}

}  // namespace LightGBM::ema_fs
