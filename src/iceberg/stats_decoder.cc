#include "iceberg/stats_decoder.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace tarn::iceberg {
namespace {

using codec::AvroDecoder;
using codec::AvroType;
using table::ColumnStats;
using table::FieldId;
using Kind = AvroType::Kind;

// A number ends at a byte whose top bit is clear, so eight bytes can be counted at once.
void SkipNumbers(AvroDecoder& in, size_t count) {
  constexpr uint64_t kLowBits = 0x0101010101010101;
  const std::string_view rest = AvroDecoder(in).ReadFixed(in.remaining());
  size_t at = 0;
  for (uint64_t word = 0; at + sizeof word <= rest.size(); at += sizeof word) {
    std::memcpy(&word, &rest[at], sizeof word);
    const size_t ends = (((~word >> 7) & kLowBits) * kLowBits) >> 56;
    if (ends >= count) break;
    count -= ends;
  }
  for (; count > 0 && at < rest.size(); ++at)
    count -= static_cast<uint8_t>(rest[at]) < 0x80 ? 1 : 0;
  in.ReadFixed(at + count);  // It throws if any is missing.
}

// Passes over a map whose values are all numbers, or all bytes.
void SkipPairs(AvroDecoder& in, bool numbers) {
  for (int64_t count = in.ReadLong(); count != 0; count = in.ReadLong()) {
    if (count < 0) {
      in.ReadBytes();  // The block states its size.
    } else if (numbers) {
      SkipNumbers(in, 2 * std::min(static_cast<size_t>(count), in.remaining()));
    } else {
      for (; count > 0; --count) {
        in.ReadLong();
        in.ReadBytes();
      }
    }
  }
}

template <typename T>
void ReadMember(AvroDecoder& in, const AvroType& pair, std::optional<T> ColumnStats::* member,
                const std::vector<FieldId>* only, std::map<FieldId, ColumnStats>& stats) {
  // Writers list the columns in the same order in each map, as a rule ascending.
  auto next = stats.begin();
  const AvroType& key = *pair.children[0].type;
  const AvroType& value = *pair.children[1].type;
  in.ReadItems([&] {
    const auto id = FieldId{in.ReadInt32(key)};
    const AvroType* type = in.Resolve(value);
    if (type == nullptr) return;
    const auto read = [&] {
      if constexpr (std::is_same_v<T, int64_t>) {
        return in.ReadInteger(*type);
      } else {
        return type->kind == Kind::kBytes ? in.ReadBytes() : in.ReadBinary(*type);
      }
    }();
    if (only != nullptr && std::ranges::find(*only, id) == only->end()) return;
    if (next == stats.end() || next->first != id) next = stats.try_emplace(next, id);
    (next->second.*member).emplace(read);
    ++next;
  });
}

}  // namespace

void ReadStats(AvroDecoder& in, const AvroType& array, ManifestColumn map,
               const std::vector<FieldId>* only, std::map<FieldId, ColumnStats>& stats) {
  AvroDecoder::Expect(array, Kind::kArray);
  const AvroType& pair = *array.children.front().type;
  if (pair.kind != Kind::kRecord || pair.children.size() != 2) {
    throw Error(Code::kCorrupt, "statistics are not stored as pairs");
  }
  const Kind value = pair.children[1].type->kind;
  if (only != nullptr && (only->empty() || map == ManifestColumn::kColumnSizes) &&
      pair.children[0].type->kind == Kind::kInt &&
      (value == Kind::kLong || value == Kind::kBytes)) {
    return SkipPairs(in, value == Kind::kLong);
  }
  switch (map) {
    case ManifestColumn::kColumnSizes:
      return ReadMember(in, pair, &ColumnStats::size_bytes, only, stats);
    case ManifestColumn::kValueCounts:
      return ReadMember(in, pair, &ColumnStats::values, only, stats);
    case ManifestColumn::kNullCounts:
      return ReadMember(in, pair, &ColumnStats::nulls, only, stats);
    case ManifestColumn::kNanCounts:
      return ReadMember(in, pair, &ColumnStats::nans, only, stats);
    case ManifestColumn::kLowerBounds:
      return ReadMember(in, pair, &ColumnStats::lower, only, stats);
    default:
      return ReadMember(in, pair, &ColumnStats::upper, only, stats);
  }
}

}  // namespace tarn::iceberg
