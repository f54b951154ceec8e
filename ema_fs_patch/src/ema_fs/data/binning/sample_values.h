#ifndef EMA_FS_DATA_BINNING_SAMPLE_VALUES_H_
#define EMA_FS_DATA_BINNING_SAMPLE_VALUES_H_

#include <cstdint>
#include <vector>

// The steps of BinMapper::FindBin that process every sampled value.
namespace LightGBM::ema_fs {

// Compacts the non-NaN values in place and returns their number. The elements after them are unchanged.
int DropNaNs(double* values, int count);

// Sorts `values`, which must not contain NaN, in ascending order.
void SortValues(double* values, int count);

// Appends the distinct elements of the sorted `values`, and their counts. Adjacent doubles are merged into the larger
// one. Between a negative and a positive value, 0 is inserted with the count `num_zeros`.
void AppendDistinctValues(const double* values, int count, int num_zeros, std::vector<double>* distinct_values,
                          std::vector<int>* counts);

// Advances `*next_index` past distinct values that cannot end a bin: their counts sum to less than `bin_size`, and
// is_big_count_value is false for them and for the next value, whose index is below `end`. Returns the sum of their
// counts.
int SkipValuesWithinBin(const int* counts, const uint8_t* is_big_count_value, int end, double bin_size,
                        int* next_index);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_DATA_BINNING_SAMPLE_VALUES_H_
