#include "engine/bridge/delete_mask.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "base/error.h"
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
    // The batch's own bits, so that the loop need not look for the end of the file's.
    std::array<uint8_t, (STANDARD_VECTOR_SIZE / 8) + 2> bits{};
    TARN_CHECK(count <= STANDARD_VECTOR_SIZE);
    std::memcpy(bits.data(), &bytes_[first / 8],
                std::min(bits.size(), bytes_.size() - (first / 8)));
    const auto eight_from = [&bits, shift = first % 8](sel_t row) {
      return static_cast<uint8_t>((bits[row / 8] | (bits[(row / 8) + 1] << 8U)) >> shift);
    };
    live.Initialize(count + 8);  // Eight are written at a time.
    sel_t* out = live.data();
    const auto keep = [&out](sel_t row, uint8_t deleted) {
      const Survivors survivors = kSurvivors[deleted];
      for (size_t i = 0; i < 8; ++i) out[i] = row + survivors.rows[i];
      out += survivors.count;
    };
    sel_t row = 0;
    for (; row + 8 <= count; row += 8) keep(row, eight_from(row));
    keep(row, static_cast<uint8_t>(eight_from(row) | (0xFFU << (count - row))));
    return static_cast<idx_t>(out - live.data());
  }

 private:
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
