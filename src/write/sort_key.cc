#include "write/sort_key.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>
#include <arrow/buffer.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/arrow_status.h"

// A value is a byte that places NULL, and then its own bytes, inverted if it descends.
namespace tarn::write {
namespace {

constexpr uint8_t kNullFirst = 0;
constexpr uint8_t kNotNull = 1;
constexpr uint8_t kNullLast = 2;
constexpr uint8_t kSignBit = 0x80;

bool HasVaryingLength(const arrow::Array& values) {
  return values.type_id() == arrow::Type::STRING || values.type_id() == arrow::Type::BINARY;
}

void AddLengths(const arrow::Array& values, std::vector<int64_t>& lengths) {
  const bool varying = HasVaryingLength(values);
  const int width = varying ? 0 : std::max(values.type()->byte_width(), 1);
  for (int64_t row = 0; row < values.length(); ++row) {
    ++lengths[row];
    if (values.IsNull(row)) continue;
    lengths[row] += width;
    if (!varying) continue;
    const std::string_view bytes = static_cast<const arrow::BinaryArray&>(values).GetView(row);
    lengths[row] += std::ssize(bytes) + std::ranges::count(bytes, '\0') + 2;
  }
}

// Each of these returns the end of what it wrote.

template <size_t kBytes>
uint8_t* PutSigned(const uint8_t* little_endian, uint8_t* out) {
  std::reverse_copy(little_endian, little_endian + kBytes, out);
  out[0] ^= kSignBit;
  return out + kBytes;
}

template <typename T>
uint8_t* PutFloat(T value, uint8_t* out) {
  using Bits = std::conditional_t<sizeof(T) == sizeof(int32_t), int32_t, int64_t>;
  auto bits = std::bit_cast<Bits>(std::isnan(value) ? std::numeric_limits<T>::quiet_NaN() : value);
  if (bits < 0) bits ^= std::numeric_limits<Bits>::max();
  return PutSigned<sizeof bits>(reinterpret_cast<const uint8_t*>(&bits), out);
}

// A zero becomes 00 FF, and the end is 00 00, so that no value is a prefix of another.
uint8_t* PutEscaped(std::string_view bytes, uint8_t* out) {
  for (const char byte : bytes) {
    *out++ = static_cast<uint8_t>(byte);
    if (byte == '\0') *out++ = 0xFF;
  }
  return std::fill_n(out, 2, 0);
}

void PutAll(const KeyColumn& column, std::vector<uint8_t*>& ends, const auto& put) {
  for (int64_t row = 0; row < column.values->length(); ++row) {
    uint8_t*& end = ends[row];
    if (column.values->IsNull(row)) {
      *end++ = column.nulls_first ? kNullFirst : kNullLast;
      continue;
    }
    *end++ = kNotNull;
    uint8_t* begin = std::exchange(end, put(row, end));
    for (; column.descending && begin != end; ++begin) *begin = ~*begin;
  }
}

template <size_t kBytes>
void PutAllSigned(const KeyColumn& column, std::vector<uint8_t*>& ends) {
  const auto* values =
      column.values->data()->GetValues<uint8_t>(1, column.values->offset() * kBytes);
  PutAll(column, ends, [&](int64_t row, uint8_t* out) {
    return PutSigned<kBytes>(values + (row * kBytes), out);
  });
}

template <typename T>
void PutAllFloats(const KeyColumn& column, std::vector<uint8_t*>& ends) {
  const T* values = column.values->data()->GetValues<T>(1);
  PutAll(column, ends, [&](int64_t row, uint8_t* out) { return PutFloat(values[row], out); });
}

void PutColumn(const KeyColumn& column, std::vector<uint8_t*>& ends) {
  const arrow::Array& values = *column.values;
  switch (values.type_id()) {
    case arrow::Type::BOOL:
      return PutAll(column, ends, [&](int64_t row, uint8_t* out) {
        return std::fill_n(out, 1, static_cast<const arrow::BooleanArray&>(values).Value(row));
      });
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      return PutAll(column, ends, [&](int64_t row, uint8_t* out) {
        return PutEscaped(static_cast<const arrow::BinaryArray&>(values).GetView(row), out);
      });
    case arrow::Type::FIXED_SIZE_BINARY:
      return PutAll(column, ends, [&](int64_t row, uint8_t* out) {
        const auto& fixed = static_cast<const arrow::FixedSizeBinaryArray&>(values);
        return std::copy_n(fixed.GetValue(row), fixed.byte_width(), out);
      });
    case arrow::Type::FLOAT:
      return PutAllFloats<float>(column, ends);
    case arrow::Type::DOUBLE:
      return PutAllFloats<double>(column, ends);
    case arrow::Type::INT32:
    case arrow::Type::DATE32:
      return PutAllSigned<4>(column, ends);
    case arrow::Type::DECIMAL128:
      return PutAllSigned<16>(column, ends);
    default:
      TARN_CHECK(values.type()->byte_width() == 8);
      return PutAllSigned<8>(column, ends);
  }
}

}  // namespace

std::shared_ptr<arrow::BinaryArray> EncodeKeys(std::span<const KeyColumn> columns,
                                               arrow::MemoryPool* pool) {
  const int64_t rows = columns.front().values->length();
  std::vector<int64_t> lengths(rows);
  for (const KeyColumn& column : columns) AddLengths(*column.values, lengths);

  auto offsets = Unwrap(arrow::AllocateBuffer((rows + 1) * int64_t{sizeof(int32_t)}, pool));
  auto* starts = offsets->mutable_data_as<int32_t>();
  int64_t total = starts[0] = 0;
  for (int64_t row = 0; row < rows; ++row) {
    total += lengths[row];
    starts[row + 1] = static_cast<int32_t>(total);
  }
  if (total > std::numeric_limits<int32_t>::max()) {
    throw Error(Code::kUnsupported,
                "the partition and sort values of {} rows exceed 2 GB; truncate() them", rows);
  }

  auto bytes = Unwrap(arrow::AllocateBuffer(total, pool));
  std::vector<uint8_t*> ends(rows);
  for (int64_t row = 0; row < rows; ++row) ends[row] = bytes->mutable_data() + starts[row];
  for (const KeyColumn& column : columns) PutColumn(column, ends);
  return std::make_shared<arrow::BinaryArray>(rows, std::move(offsets), std::move(bytes));
}

}  // namespace tarn::write
