#include <ema_fs/data/binning/arrow_table.h>

#include <LightGBM/utils/log.h>
#include <ema_fs/common/buffer.h>
#include <ema_fs/common/strings.h>
#include <ema_fs/data/binning/column_table.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <utility>

namespace LightGBM::ema_fs {
namespace {

// Arrow packs booleans into bits.
constexpr int64_t kBitType = 0;

// Converts a format string of the Arrow C data interface to StridedColumn::type.
int64_t GetColumnType(const ArrowSchema& field) {
  static const std::map<std::string_view, int64_t> kTypes = {{"b", kBitType},
                                                             {"c", MakeTypeCode('i', 1)},
                                                             {"C", MakeTypeCode('u', 1)},
                                                             {"s", MakeTypeCode('i', 2)},
                                                             {"S", MakeTypeCode('u', 2)},
                                                             {"i", MakeTypeCode('i', 4)},
                                                             {"I", MakeTypeCode('u', 4)},
                                                             {"l", MakeTypeCode('i', 8)},
                                                             {"L", MakeTypeCode('u', 8)},
                                                             {"e", MakeTypeCode('f', 2)},
                                                             {"f", MakeTypeCode('f', 4)},
                                                             {"g", MakeTypeCode('f', 8)}};
  const auto type = kTypes.find(field.format);
  if (field.dictionary || type == kTypes.end()) {
    Log::Fatal("Unsupported Arrow type: %s, in the column %s. Cast it to an integer, float or boolean type.",
               field.dictionary ? "dictionary" : Quote(field.format).c_str(),
               Quote(field.name ? field.name : "").c_str());
  }
  return type->second;
}

bool GetBit(const void* bitmap, int64_t index) {
  return static_cast<const uint8_t*>(bitmap)[index / 8] >> index % 8 & 1;
}

// `first_row` is the table's index of the array's first element.
void SetNullsToNan(const ArrowArray& array, int64_t first_row, RowSet rows, double* out) {
  if (array.null_count == 0 || array.buffers[0] == nullptr) return;
  for (data_size_t i = 0; i < rows.count; ++i) {
    out[i] = GetBit(array.buffers[0], array.offset + rows[i] - first_row) ? out[i] : NAN;
  }
}

class ArrowTable : public Table {
 public:
  ArrowTable(const ArrowSchema& schema, std::vector<const ArrowArray*> chunks, std::vector<int64_t> chunk_starts)
      : Table(static_cast<data_size_t>(chunk_starts.back()), static_cast<int>(schema.n_children)),
        chunks_(std::move(chunks)),
        chunk_starts_(std::move(chunk_starts)) {
    for (int column = 0; column < num_columns; ++column) types_.push_back(GetColumnType(*schema.children[column]));
  }

  std::unique_ptr<RowBatch> SelectRows(RowSet rows, const ExecutionContext&) const override {
    return MakeRowBatch([this, rows, segments = SplitByChunk(rows)](int begin, int end, const ColumnVisitor& visit) {
      Buffer<double> values(rows.count);
      for (int column = begin; column < end; ++column) {
        double* out = values.data();
        for (const Segment& segment : segments) {
          ReadSegment(column, segment, std::exchange(out, out + segment.rows.count));
        }
        visit(column, {values.data(), nullptr, rows.count});
      }
    });
  }

  data_size_t num_rows_per_batch() const override { return 16384; }

 private:
  // The selected rows of one chunk.
  struct Segment {
    size_t chunk;
    RowSet rows;
  };

  std::vector<Segment> SplitByChunk(RowSet rows) const {
    std::vector<Segment> segments;
    while (rows.count > 0) {
      const auto chunk_end = std::upper_bound(chunk_starts_.begin(), chunk_starts_.end(), rows[0]);
      const auto count = static_cast<data_size_t>(
          rows.list ? std::lower_bound(rows.list, rows.list + rows.count, *chunk_end) - rows.list
                    : std::min<int64_t>(rows.count, *chunk_end - rows.begin));
      segments.push_back({static_cast<size_t>(chunk_end - chunk_starts_.begin() - 1), {rows.list, rows.begin, count}});
      rows = {rows.list ? rows.list + count : nullptr, rows.begin + count, rows.count - count};
    }
    return segments;
  }

  void ReadSegment(int column, const Segment& segment, double* out) const {
    const ArrowArray &chunk = *chunks_[segment.chunk], &array = *chunk.children[column];
    const int64_t first_row = chunk_starts_[segment.chunk], index_offset = array.offset - first_row;
    if (types_[column] == kBitType) {
      for (data_size_t i = 0; i < segment.rows.count; ++i) {
        out[i] = GetBit(array.buffers[1], index_offset + segment.rows[i]);
      }
    } else {
      const int64_t item_size = types_[column] % 16, address = reinterpret_cast<int64_t>(array.buffers[1]);
      ReadColumn({address + index_offset * item_size, item_size, types_[column], 0}, segment.rows, out);
    }
    SetNullsToNan(array, first_row, segment.rows, out);
    SetNullsToNan(chunk, first_row, segment.rows, out);
  }

  std::vector<const ArrowArray*> chunks_;
  std::vector<int64_t> chunk_starts_;  // followed by the number of rows
  std::vector<int64_t> types_;
};

}  // namespace

std::unique_ptr<Table> CreateArrowTable(const ArrowSchema& schema, std::vector<const ArrowArray*> chunks) {
  if (std::string_view(schema.format) != "+s") Log::Fatal("Expected struct type for array, got %s", schema.format);
  std::vector<int64_t> chunk_starts = {0};
  for (const ArrowArray* chunk : chunks) chunk_starts.push_back(chunk_starts.back() + chunk->length);
  if (chunk_starts.back() > std::numeric_limits<data_size_t>::max()) {
    Log::Fatal("An Arrow table may have at most 2,147,483,647 rows, got %s",
               std::to_string(chunk_starts.back()).c_str());
  }
  return std::make_unique<ArrowTable>(schema, std::move(chunks), std::move(chunk_starts));
}

}  // namespace LightGBM::ema_fs
