#include "engine/bridge/types.h"

#include <algorithm>
#include <duckdb/common/types/date.hpp>
#include <duckdb/common/types/timestamp.hpp>
#include <duckdb/common/types/uuid.hpp>

#include "base/error.h"
#include "engine/names.h"

namespace tarn::engine {
namespace {

using duckdb::LogicalType;
using duckdb::Value;
using table::TypeKind;

constexpr table::Int128 kTwoTo64 = table::Int128{1} << 64U;

LogicalType StructOf(const std::vector<table::Field>& fields) {
  const std::vector<std::string> names = SqlNames(fields);
  duckdb::child_list_t<LogicalType> children;
  for (size_t i = 0; i < fields.size(); ++i) {
    children.emplace_back(names[i], ToDuckDb(fields[i].type));
  }
  return LogicalType::STRUCT(std::move(children));
}

Value DecimalValue(table::Int128 unscaled, const table::Type& type) {
  const auto precision = static_cast<uint8_t>(type.precision);
  const auto scale = static_cast<uint8_t>(type.scale);
  if (ToDuckDb(type).InternalType() != duckdb::PhysicalType::INT128) {
    return Value::DECIMAL(static_cast<int64_t>(unscaled), precision, scale);
  }
  const duckdb::hugeint_t wide(static_cast<int64_t>(unscaled >> 64U),
                               static_cast<uint64_t>(unscaled));
  return Value::DECIMAL(wide, precision, scale);
}

Value UuidValue(const std::string& bytes) {
  if (bytes.size() != table::kUuidBytes) {
    throw Error(Code::kCorrupt, "a UUID in the table's metadata has {} bytes", bytes.size());
  }
  return Value::UUID(duckdb::BaseUUID::FromBlob(duckdb::const_data_ptr_cast(bytes.data())));
}

std::string UuidBytes(const Value& value) {
  std::string bytes(table::kUuidBytes, '\0');
  duckdb::BaseUUID::ToBlob(value.GetValueUnsafe<duckdb::hugeint_t>(),
                           duckdb::data_ptr_cast(bytes.data()));
  return bytes;
}

table::Type DecimalOf(int32_t precision, int32_t scale) {
  return {.kind = TypeKind::kDecimal, .precision = precision, .scale = scale};
}

table::Type NestedFromDuckDb(const LogicalType& type, const std::string& column) {
  table::Type nested{.kind = TypeKind::kList};
  const auto add = [&](const std::string& name, const LogicalType& child, bool required = false) {
    nested.children.push_back(
        {.name = name, .type = FromDuckDb(child, column), .required = required});
  };
  if (type.id() == duckdb::LogicalTypeId::STRUCT) {
    nested.kind = TypeKind::kStruct;
    for (const auto& [name, member] : duckdb::StructType::GetChildTypes(type)) {
      add(name.empty() ? Format("col{}", nested.children.size() + 1) : name, member);
    }
  } else if (type.id() == duckdb::LogicalTypeId::MAP) {
    nested.kind = TypeKind::kMap;
    add("key", duckdb::MapType::KeyType(type), true);
    add("value", duckdb::MapType::ValueType(type));
  } else if (type.id() == duckdb::LogicalTypeId::ARRAY) {
    add("element", duckdb::ArrayType::GetChildType(type));
  } else {
    add("element", duckdb::ListType::GetChildType(type));
  }
  return nested;
}

}  // namespace

table::Type FromDuckDb(const LogicalType& type, const std::string& column) {
  using Id = duckdb::LogicalTypeId;
  static const std::vector<std::pair<table::Type, std::vector<Id>>> kTypes = {
      {{TypeKind::kBoolean}, {Id::BOOLEAN}},
      {{TypeKind::kInt},
       {Id::SQLNULL, Id::TINYINT, Id::SMALLINT, Id::INTEGER, Id::UTINYINT, Id::USMALLINT}},
      {{TypeKind::kLong}, {Id::BIGINT, Id::UINTEGER}},
      {DecimalOf(20, 0), {Id::UBIGINT}},
      {DecimalOf(38, 0), {Id::HUGEINT, Id::UHUGEINT}},
      {{TypeKind::kFloat}, {Id::FLOAT}},
      {{TypeKind::kDouble}, {Id::DOUBLE}},
      {{TypeKind::kDate}, {Id::DATE}},
      {{TypeKind::kTime}, {Id::TIME, Id::TIME_NS}},
      {{TypeKind::kTimestamp},
       {Id::TIMESTAMP, Id::TIMESTAMP_SEC, Id::TIMESTAMP_MS, Id::TIMESTAMP_NS}},
      {{TypeKind::kTimestampTz}, {Id::TIMESTAMP_TZ}},
      {{TypeKind::kString},
       {Id::VARCHAR, Id::CHAR, Id::ENUM, Id::INTERVAL, Id::TIME_TZ, Id::BIT, Id::BIGNUM, Id::UNION,
        Id::VARIANT, Id::GEOMETRY}},
      {{TypeKind::kUuid}, {Id::UUID}},
      {{TypeKind::kBinary}, {Id::BLOB}},
  };
  for (const auto& [stored, ids] : kTypes) {
    if (std::ranges::find(ids, type.id()) != ids.end()) return stored;
  }
  if (type.id() == Id::DECIMAL) {
    return DecimalOf(duckdb::DecimalType::GetWidth(type), duckdb::DecimalType::GetScale(type));
  }
  if (type.IsNested()) return NestedFromDuckDb(type, column);
  throw Error(Code::kUnsupported,
              "the column {} holds a {}, which no table can store; cast it, as with ::VARCHAR",
              column, type.ToString());
}

LogicalType ToDuckDb(const table::Type& type) {
  switch (type.kind) {
    case TypeKind::kBoolean:
      return LogicalType::BOOLEAN;
    case TypeKind::kInt:
      return LogicalType::INTEGER;
    case TypeKind::kLong:
      return LogicalType::BIGINT;
    case TypeKind::kFloat:
      return LogicalType::FLOAT;
    case TypeKind::kDouble:
      return LogicalType::DOUBLE;
    case TypeKind::kDecimal:
      return LogicalType::DECIMAL(static_cast<uint8_t>(type.precision),
                                  static_cast<uint8_t>(type.scale));
    case TypeKind::kDate:
      return LogicalType::DATE;
    case TypeKind::kTime:
      return LogicalType::TIME;
    case TypeKind::kTimestamp:
      return LogicalType::TIMESTAMP;
    case TypeKind::kTimestampTz:
      return LogicalType::TIMESTAMP_TZ;
    case TypeKind::kString:
      return LogicalType::VARCHAR;
    case TypeKind::kUuid:
      return LogicalType::UUID;
    case TypeKind::kFixed:
    case TypeKind::kBinary:
      return LogicalType::BLOB;
    case TypeKind::kStruct:
      return StructOf(type.children);
    case TypeKind::kList:
      return LogicalType::LIST(ToDuckDb(type.children[0].type));
    case TypeKind::kMap:
      return LogicalType::MAP(ToDuckDb(type.children[0].type), ToDuckDb(type.children[1].type));
  }
  CheckFailed("a known type", __FILE__, __LINE__);
}

std::string TypeName(const table::Type& type) { return ToDuckDb(type).ToString(); }

Value ToValue(const table::Literal& literal, const table::Type& type) {
  if (table::IsNull(literal)) return Value(ToDuckDb(type));
  switch (type.kind) {
    case TypeKind::kBoolean:
      return Value::BOOLEAN(std::get<bool>(literal));
    case TypeKind::kInt:
      return Value::INTEGER(static_cast<int32_t>(std::get<int64_t>(literal)));
    case TypeKind::kLong:
      return Value::BIGINT(std::get<int64_t>(literal));
    case TypeKind::kFloat:
      return Value::FLOAT(static_cast<float>(std::get<double>(literal)));
    case TypeKind::kDouble:
      return Value::DOUBLE(std::get<double>(literal));
    case TypeKind::kDecimal:
      return DecimalValue(std::get<table::Int128>(literal), type);
    case TypeKind::kDate:
      return Value::DATE(duckdb::date_t(static_cast<int32_t>(std::get<int64_t>(literal))));
    case TypeKind::kTime:
      return Value::TIME(duckdb::dtime_t(std::get<int64_t>(literal)));
    case TypeKind::kTimestamp:
      return Value::TIMESTAMP(duckdb::timestamp_t(std::get<int64_t>(literal)));
    case TypeKind::kTimestampTz:
      return Value::TIMESTAMPTZ(duckdb::timestamp_tz_t(std::get<int64_t>(literal)));
    case TypeKind::kString:
      return {std::get<std::string>(literal)};
    case TypeKind::kUuid:
      return UuidValue(std::get<std::string>(literal));
    case TypeKind::kFixed:
    case TypeKind::kBinary:
      return Value::BLOB_RAW(std::get<std::string>(literal));
    default:
      CheckFailed("a literal is not nested", __FILE__, __LINE__);
  }
}

std::optional<table::Literal> ToLiteral(const Value& value, const table::Type& type) {
  if (value.IsNull() || value.type() != ToDuckDb(type)) return std::nullopt;
  switch (type.kind) {
    case TypeKind::kBoolean:
      return value.GetValue<bool>();
    case TypeKind::kInt:
    case TypeKind::kLong:
      return value.GetValue<int64_t>();
    case TypeKind::kFloat:
      return double{duckdb::FloatValue::Get(value)};
    case TypeKind::kDouble:
      return duckdb::DoubleValue::Get(value);
    case TypeKind::kDecimal: {
      const duckdb::hugeint_t unscaled = duckdb::IntegralValue::Get(value);
      return (unscaled.upper * kTwoTo64) + unscaled.lower;
    }
    case TypeKind::kDate:
      if (!duckdb::Date::IsFinite(duckdb::DateValue::Get(value))) return std::nullopt;
      return int64_t{duckdb::DateValue::Get(value).days};
    case TypeKind::kTime:
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampTz: {
      const auto micros = value.GetValueUnsafe<int64_t>();
      if (!duckdb::Timestamp::IsFinite(duckdb::timestamp_t(micros))) return std::nullopt;
      return micros;
    }
    case TypeKind::kString:
    case TypeKind::kFixed:
    case TypeKind::kBinary:
      return duckdb::StringValue::Get(value);
    case TypeKind::kUuid:
      return UuidBytes(value);
    default:
      return std::nullopt;
  }
}

}  // namespace tarn::engine
