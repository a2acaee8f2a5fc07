#include "pgwire/values.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "base/hex.h"
#include "pgwire/protocol/bytes.h"
#include "pgwire/protocol/forms.h"

namespace tarn::pgwire {
namespace {

using engine::ValueKind;
using enum engine::ValueKind;

Oid ScalarOid(ValueKind kind) {
  constexpr std::array kOids = {Oid::kText,  Oid::kBool,      Oid::kInt2,        Oid::kInt4,
                                Oid::kInt8,  Oid::kFloat4,    Oid::kFloat8,      Oid::kNumeric,
                                Oid::kBytea, Oid::kJson,      Oid::kUuid,        Oid::kDate,
                                Oid::kTime,  Oid::kTimestamp, Oid::kTimestampTz, Oid::kInterval};
  static_assert(kOids.size() == static_cast<size_t>(kInterval) + 1);
  return kOids.at(static_cast<size_t>(kind));
}

template <typename T>
T Load(std::string_view cell, size_t offset = 0) {
  TARN_CHECK(offset + sizeof(T) <= cell.size());
  T value;
  std::memcpy(&value, cell.data() + offset, sizeof(T));
  return value;
}

// From 1970 to PostgreSQL's epoch.
template <typename T>
T Shifted(std::string_view cell, T by) {
  constexpr T kMax = std::numeric_limits<T>::max();
  const T value = Load<T>(cell);
  if (value == kMax) return kMax;
  return value <= by - kMax ? std::numeric_limits<T>::min() : value - by;
}

int32_t Days(std::string_view cell) { return Shifted(cell, kEpochDays); }

int64_t Micros(std::string_view cell) { return Shifted(cell, kEpochDays * kMicrosPerDay); }

// DuckDB's text has the right time of day, but its offset lacks the seconds.
void AppendOffsetSeconds(std::string_view local, int64_t micros, std::string& out) {
  const size_t colon = local.find(':');
  const size_t sign = local.find_first_of("+-", colon);
  if (sign == std::string_view::npos) return;
  constexpr int64_t kMinute = 60'000'000;
  const int64_t in_utc = ((micros % kMinute) + kMinute) % kMinute / 1'000'000;
  const int64_t ahead = ((local[colon + 4] - '0') * 10) + (local[colon + 5] - '0') - in_utc;
  const int64_t seconds = (60 + (local[sign] == '+' ? ahead : -ahead)) % 60;
  if (seconds == 0) return;
  out += Format("{}:{:02}", local.find(':', sign) == std::string_view::npos ? ":00" : "", seconds);
}

void AppendZoned(std::string_view cell, std::string& out) {
  constexpr std::string_view kEra = " (BC)";
  const std::string_view local = cell.substr(sizeof(int64_t));
  if (local.empty()) return AppendTimestamp(Micros(cell), "+00", out);
  const size_t era = local.find(kEra);
  out += local.substr(0, era);
  if (era != std::string_view::npos) out += local.substr(era + kEra.size());
  AppendOffsetSeconds(local, Load<int64_t>(cell), out);
  if (era != std::string_view::npos) out += " BC";
}

// DuckDB may leave out the zero before the point.
void AppendDecimal(std::string_view cell, std::string& out) {
  const size_t sign = cell.starts_with('-') ? 1 : 0;
  out += cell.substr(0, sign);
  if (cell.substr(sign).starts_with('.')) out += '0';
  out += cell.substr(sign);
}

void AppendScalarText(ValueKind kind, std::string_view cell, std::string& out) {
  switch (kind) {
    case kBool:
      out += Load<uint8_t>(cell) != 0 ? 't' : 'f';
      return;
    case kInt16:
      return AppendInteger(Load<int16_t>(cell), out);
    case kInt32:
      return AppendInteger(Load<int32_t>(cell), out);
    case kInt64:
      return AppendInteger(Load<int64_t>(cell), out);
    case kFloat:
      return AppendFloat(Load<float>(cell), out);
    case kDouble:
      return AppendFloat(Load<double>(cell), out);
    case kDecimal:
      return AppendDecimal(cell, out);
    case kBlob:
      out += "\\x";
      return AppendHex(cell, out);
    case kDate:
      return AppendDate(Days(cell), out);
    case kTime:
      return AppendTime(Load<uint64_t>(cell), out);
    case kTimestamp:
      return AppendTimestamp(Micros(cell), "", out);
    case kTimestampTz:
      return AppendZoned(cell, out);
    case kInterval:
      return AppendInterval(Load<int32_t>(cell), Load<int32_t>(cell, 4), Load<int64_t>(cell, 8),
                            out);
    default:
      out += cell;
  }
}

void AppendScalarBinary(ValueKind kind, std::string_view cell, std::string& out) {
  switch (kind) {
    case kInt16:
      return Put(Load<uint16_t>(cell), out);
    case kInt32:
    case kFloat:
      return Put(Load<uint32_t>(cell), out);
    case kInt64:
    case kDouble:
    case kTime:
      return Put(Load<uint64_t>(cell), out);
    case kDecimal:
      return AppendNumericBinary(cell, out);
    case kUuid:
      return AppendUnhexed(cell, out);
    case kDate:
      return Put(Days(cell), out);
    case kTimestamp:
    case kTimestampTz:
      return Put(Micros(cell), out);
    case kInterval:
      Put(Load<int64_t>(cell, 8), out);
      Put(Load<int32_t>(cell, 4), out);
      return Put(Load<int32_t>(cell), out);
    default:
      out += cell;
  }
}

}  // namespace

Oid OidOf(const engine::ValueType& type) {
  const Oid scalar = ScalarOid(type.kind);
  return type.list ? FindType(scalar)->array : scalar;
}

bool IsPlan(const engine::ResultHeader& header) {
  return header.plan && header.columns.size() == 2;
}

std::vector<reply::Field> FieldsOf(const engine::ResultHeader& header) {
  if (IsPlan(header)) return {{.name = "QUERY PLAN"}};
  if (header.columns.size() > INT16_MAX) {
    throw Failure(sqlstate::kPastLimit, Format("a result has more than {} columns", INT16_MAX));
  }
  std::vector<reply::Field> fields;
  for (const engine::Column& column : header.columns) {
    const engine::ValueType& type = column.type;
    fields.push_back({column.name, OidOf(type),
                      type.precision == 0 ? -1 : (type.precision * 65'536) + type.scale + 4});
  }
  return fields;
}

void AppendText(const engine::ValueType& type, std::string_view cell, std::string& out) {
  if (!type.list) return AppendScalarText(type.kind, cell, out);
  out += '{';
  std::string text;
  for (bool first = true; const engine::Cell& item : engine::UnpackCells(cell)) {
    if (!std::exchange(first, false)) out += ',';
    if (!item) {
      out += "NULL";
      continue;
    }
    text.clear();
    AppendScalarText(type.kind, *item, text);
    AppendArrayItem(text, out);
  }
  out += '}';
}

void AppendBinary(const engine::ValueType& type, std::string_view cell, std::string& out) {
  if (!type.list) return AppendScalarBinary(type.kind, cell, out);
  const std::vector<engine::Cell> items = engine::UnpackCells(cell);
  Put<int32_t>(items.empty() ? 0 : 1, out);  // Dimensions.
  Put<int32_t>(std::ranges::count(items, engine::Cell()) > 0 ? 1 : 0, out);
  Put(static_cast<uint32_t>(ScalarOid(type.kind)), out);
  if (items.empty()) return;
  Put(static_cast<int32_t>(items.size()), out);
  Put<int32_t>(1, out);  // The first index.
  for (const engine::Cell& item : items) {
    const size_t at = out.size();
    Put<int32_t>(-1, out);
    if (!item) continue;
    AppendScalarBinary(type.kind, *item, out);
    PutLengthAt(at, out.size() - at - 4, out);
  }
}

}  // namespace tarn::pgwire
