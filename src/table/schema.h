#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "table/literal.h"

namespace tarn::table {

enum class FieldId : int32_t {};

enum class TypeKind : uint8_t {
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kDecimal,
  kDate,
  kTime,         // Microseconds.
  kTimestamp,    // Microseconds.
  kTimestampTz,  // Microseconds, UTC.
  kString,
  kUuid,
  kFixed,
  kBinary,
  kStruct,
  kList,
  kMap,
};

inline constexpr int32_t kUuidBytes = 16;

struct Field;

struct Type {
  TypeKind kind = TypeKind::kString;
  int32_t precision = 0;        // Decimal.
  int32_t scale = 0;            // Decimal.
  int32_t length = 0;           // Fixed.
  std::vector<Field> children;  // A struct's fields; a list's `element`; a map's `key`, `value`.

  bool nested() const { return kind >= TypeKind::kStruct; }
  bool operator==(const Type& other) const;
};

struct Field {
  FieldId id{};
  std::string name;
  Type type;
  bool required = false;
  std::string doc;
  // NULL if there is none, as for every nested type.
  Literal initial_default;  // For rows written before the field was added.
  Literal write_default;    // For new rows that give no value.

  bool operator==(const Field& other) const = default;
};

struct Schema {
  std::vector<Field> fields;
  std::vector<FieldId> identifier_ids;  // What its owner takes to identify a row. Not enforced.

  const Field* Find(FieldId id) const;             // At any depth. Null if absent.
  const Field* Find(std::string_view name) const;  // Top level, exact case. Null if absent.
  FieldId HighestId() const;
  bool operator==(const Schema& other) const = default;
};

// Iceberg's spelling, such as "decimal(9, 2)" or "list<int>".
std::string ToString(const Type& type);
// The inverse, for types that are not nested. Throws Code::kUnsupported, naming the text.
Type ParsePrimitiveType(std::string_view text);

}  // namespace tarn::table
