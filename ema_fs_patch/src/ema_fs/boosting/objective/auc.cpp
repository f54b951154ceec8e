#include <ema_fs/boosting/objective/auc.h>

#include <ema_fs/common/execution_context.h>
#include <ema_fs/common/radix_sort.h>

#include <algorithm>
#include <memory>
#include <vector>

namespace LightGBM::ema_fs {
namespace {

// Every thread scans all scores to find those of its partition, which limits the useful number of partitions.
constexpr int kMaxPartitions = 16;
constexpr int kSamplesPerPartition = 64;

// The summed weights of the positive and the negative rows with one score, or with at least that score.
struct ClassWeights {
  double positive = 0, negative = 0;
};

// The rows whose scores are in one range, in descending order of score.
class ScorePartition {
 public:
  // A higher score has a lower key. -0.0 and +0.0 have the same key.
  static uint64_t GetSortKey(double score) { return ~ToSortKey<uint64_t>(score + 0.0); }

  void SortRows(const double* scores, const float* labels, int num_rows, uint64_t first_key, uint64_t last_key,
                size_t estimated_size) {
    uint64_t min_key = last_key, max_key = first_key;
    std::vector<uint32_t> rows(estimated_size + kBlockSize);
    for (int begin = 0; begin < num_rows; begin += std::min(kBlockSize, num_rows - begin)) {
      if (rows.size() < size_ + kBlockSize) rows.resize(2 * size_ + kBlockSize);
      size_t size = size_;
      for (int row = begin, end = begin + std::min(kBlockSize, num_rows - begin); row < end; ++row) {
        rows[size] = row;
        size += GetSortKey(scores[row]) - first_key <= last_key - first_key;
      }
      size_ = size;
    }
    if (size_ == 0) return;
    buffer_.reset(new uint64_t[2 * size_]);
    for (size_t i = 0; i < size_; ++i) {
      min_key = std::min(min_key, buffer_[i] = GetSortKey(scores[rows[i]]));
      max_key = std::max(max_key, buffer_[i]);
    }
    // An item packs the 32 most significant bits of key - min_key, the row index (31 bits) and is_positive (1 bit).
    const int shift = std::max(0, 32 - __builtin_clzll((max_key - min_key) | 1));
    for (size_t i = 0; i < size_; ++i)
      buffer_[i] = (buffer_[i] - min_key) >> shift << 32 | rows[i] << 1 | (labels[rows[i]] > 0);
    items_ = RadixSort(&buffer_[0], &buffer_[size_], size_);

    // Sort items with equal key prefixes by their full keys, then set bit 63 of the last item of each distinct score.
    const auto get_key = [=](uint64_t item) { return GetSortKey(scores[GetRow(item)]); };
    for (uint64_t *run = items_, *end = run + size_, *next; run != end; run = next) {
      for (next = run + 1; next != end && *next >> 32 == *run >> 32;) ++next;
      const auto has_lower_key = [&](uint64_t a, uint64_t b) { return get_key(a) < get_key(b); };
      if (next - run > 1 && !std::is_sorted(run, next, has_lower_key)) std::sort(run, next, has_lower_key);
      for (; run != next; ++run)
        *run = static_cast<uint32_t>(*run) | uint64_t{run + 1 == next || get_key(run[0]) != get_key(run[1])} << 63;
    }
  }

  template <typename Visitor>
  void ForEachScore(const float* weights, Visitor visit) const {
    ClassWeights tied;
    for (size_t i = 0; i < size_; ++i) {
      const double weight = weights ? weights[GetRow(items_[i])] : 1,
                   positive = weight * static_cast<int>(items_[i] & 1);
      tied = {tied.positive + positive, tied.negative + (weight - positive)};
      if (items_[i] >> 63) visit(std::exchange(tied, {}));
    }
  }

 private:
  static constexpr int kBlockSize = 1024;
  static uint32_t GetRow(uint64_t item) { return static_cast<uint32_t>(item) >> 1; }

  std::unique_ptr<uint64_t[]> buffer_;
  uint64_t* items_ = nullptr;
  size_t size_ = 0;
};

// Calls accumulate(weights of the rows with a score, weights of all rows with higher scores) for each distinct score in
// descending order. Returns the total weights.
template <typename Accumulator>
ClassWeights ForEachScoreDescending(const double* scores, const float* labels, const float* weights, int num_rows,
                                    Accumulator accumulate) {
  const auto execution = ExecutionContext::FromProcessSettings();
  const int num_threads = std::min(kMaxPartitions, execution.GetNumThreadsForCost(8.0 * num_rows)),
            num_samples = num_threads * kSamplesPerPartition;
  std::vector<uint64_t> keys;
  for (int i = 0; i < num_samples && num_threads > 1; ++i)
    keys.push_back(ScorePartition::GetSortKey(scores[GetPartRange(num_rows, i, num_samples).first]));
  std::sort(keys.begin(), keys.end());
  std::vector<uint64_t> first_keys = {0};
  for (size_t i = kSamplesPerPartition; i < keys.size(); i += kSamplesPerPartition) {
    if (keys[i] > first_keys.back()) first_keys.push_back(keys[i]);
  }
  const int num_partitions = static_cast<int>(first_keys.size());
  first_keys.push_back(0);
  std::vector<ScorePartition> partitions(num_partitions);
  execution.ParallelFor(num_partitions, num_partitions, [&](int partition, int) {
    partitions[partition].SortRows(scores, labels, num_rows, first_keys[partition], first_keys[partition + 1] - 1,
                                   num_rows / num_partitions + num_rows / num_partitions / 4);
  });
  ClassWeights higher;
  for (const ScorePartition& score_partition : partitions) {
    score_partition.ForEachScore(weights, [&](ClassWeights tied) {
      accumulate(tied, higher);
      higher = {higher.positive + tied.positive, higher.negative + tied.negative};
    });
  }
  return higher;
}

}  // namespace

double ComputeRocAuc(const double* scores, const float* labels, const float* weights, int num_rows) {
  double area = 0;
  const ClassWeights total = ForEachScoreDescending(
      scores, labels, weights, num_rows,
      [&](ClassWeights tied, ClassWeights higher) { area += tied.negative * (tied.positive / 2 + higher.positive); });
  return total.positive > 0 && total.negative != 0 ? area / (total.positive * total.negative) : 1;
}

double ComputeAveragePrecision(const double* scores, const float* labels, const float* weights, int num_rows) {
  double area = 0;
  const ClassWeights total =
      ForEachScoreDescending(scores, labels, weights, num_rows, [&](ClassWeights tied, ClassWeights higher) {
        const double true_positives = higher.positive + tied.positive;
        if (true_positives != 0)
          area += tied.positive * (true_positives / (true_positives + (higher.negative + tied.negative)));
      });
  return total.positive > 0 && total.negative != 0 ? area / total.positive : 1;
}

}  // namespace LightGBM::ema_fs
