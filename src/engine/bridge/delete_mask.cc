#include "engine/bridge/delete_mask.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "codec/deletion_vector.h"

namespace tarn::engine {
namespace {

using duckdb::idx_t;
using duckdb::sel_t;

// A bit for each row takes at most twice the room of the compressed form, unless that has runs.
constexpr uint64_t kRowsPerDeleteIfDense = 32;
constexpr uint64_t kMaxDenseRows = uint64_t{1} << 27;

class SparseMask : public duckdb::DeleteFilter {
 public:
  explicit SparseMask(roaring::Roaring64Map deleted) : deleted_(std::move(deleted)) {}

  idx_t Filter(duckdb::row_t first_row, idx_t count, duckdb::SelectionVector& live) override {
    const auto first = static_cast<uint64_t>(first_row);
    auto next = deleted_.begin();
    if (!next.move_equalorlarger(first) || *next - first >= count) return count;
    live.Initialize(count);
    sel_t* out = live.data();
    sel_t row = 0;
    for (const auto end = deleted_.end(); next != end && *next - first < count; ++next) {
      for (const uint64_t gap = *next - first; row < gap; ++row) *out++ = row;
      ++row;
    }
    for (; row < count; ++row) *out++ = row;
    return static_cast<idx_t>(out - live.data());
  }

 private:
  roaring::Roaring64Map deleted_;
};

// Which of eight rows are live, for each byte whose set bits are the deleted ones.
struct Survivors {
  std::array<sel_t, 8> rows{};
  sel_t count = 0;
};

constexpr auto kSurvivors = [] {
  std::array<Survivors, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    for (sel_t row = 0; row < 8; ++row) {
      if (((byte >> row) & 1U) == 0) table[byte].rows[table[byte].count++] = row;
    }
  }
  return table;
}();

// It takes no branch for a row, where the other mispredicts one for each that is deleted.
class DenseMask : public duckdb::DeleteFilter {
 public:
  explicit DenseMask(const roaring::Roaring64Map& deleted) : bytes_(codec::ToBits(deleted)) {}

  idx_t Filter(duckdb::row_t first_row, idx_t count, duckdb::SelectionVector& live) override {
    const auto first = static_cast<uint64_t>(first_row);
    if (first / 8 >= bytes_.size()) return count;
    live.Initialize(count + 8);  // Eight are written at a time.
    sel_t* out = live.data();
    for (idx_t row = 0; row < count; row += 8) {
      const unsigned past_end = 0xFFU << std::min<idx_t>(count - row, 8);
      const Survivors survivors = kSurvivors[(BitsFrom(first + row) | past_end) & 0xFFU];
      for (size_t i = 0; i < 8; ++i) out[i] = static_cast<sel_t>(row) + survivors.rows[i];
      out += survivors.count;
    }
    return static_cast<idx_t>(out - live.data());
  }

 private:
  unsigned ByteAt(uint64_t index) const { return index < bytes_.size() ? bytes_[index] : 0; }
  unsigned BitsFrom(uint64_t position) const {
    return (ByteAt(position / 8) | (ByteAt((position / 8) + 1) << 8U)) >> (position % 8);
  }

  std::vector<uint8_t> bytes_;
};

class KeepMask : public duckdb::DeleteFilter {
 public:
  explicit KeepMask(std::shared_ptr<const roaring::Roaring64Map> kept) : kept_(std::move(kept)) {}

  idx_t Filter(duckdb::row_t first_row, idx_t count, duckdb::SelectionVector& live) override {
    const auto first = static_cast<uint64_t>(first_row);
    auto next = kept_->begin();
    live.Initialize(count);
    if (!next.move_equalorlarger(first)) return 0;
    idx_t found = 0;
    for (const auto end = kept_->end(); next != end && *next - first < count; ++next) {
      live.set_index(found++, *next - first);
    }
    return found;
  }

 private:
  std::shared_ptr<const roaring::Roaring64Map> kept_;
};

}  // namespace

duckdb::unique_ptr<duckdb::DeleteFilter> MakeKeepMask(
    std::shared_ptr<const roaring::Roaring64Map> kept) {
  return duckdb::make_uniq<KeepMask>(std::move(kept));
}

duckdb::unique_ptr<duckdb::DeleteFilter> MakeDeleteMask(roaring::Roaring64Map deleted) {
  const uint64_t last = deleted.maximum();
  if (last < kMaxDenseRows && last / kRowsPerDeleteIfDense < deleted.cardinality()) {
    return duckdb::make_uniq<DenseMask>(deleted);
  }
  return duckdb::make_uniq<SparseMask>(std::move(deleted));
}

}  // namespace tarn::engine
