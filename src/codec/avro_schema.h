#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tarn::codec {

struct AvroType;

struct AvroField {
  std::string name;
  std::optional<int32_t> id;  // Iceberg's "field-id".
  std::shared_ptr<const AvroType> type;
};

// What decoding needs of an Avro schema.
struct AvroType {
  enum class Kind : uint8_t {
    kNull,
    kBoolean,
    kInt,
    kLong,
    kFloat,
    kDouble,
    kBytes,
    kString,
    kFixed,
    kEnum,
    kRecord,
    kArray,
    kMap,
    kUnion,
  };

  Kind kind = Kind::kNull;
  size_t size = 0;  // Of a fixed.
  // A record's fields. With no names: a union's branches, an array's items, a map's values.
  std::vector<AvroField> children;
  std::string logical_type;
  int64_t precision = 0;  // These two are of a decimal.
  int64_t scale = 0;
  std::vector<std::string> symbols;  // Of an enum.
};

// With named types written out, a schema may have this many types, nested this deep.
inline constexpr size_t kMaxAvroTypes = 100'000;
inline constexpr size_t kMaxAvroDepth = 200;

// Throws Code::kCorrupt, also for a schema that is recursive or past the limits.
std::shared_ptr<const AvroType> ParseAvroSchema(std::string_view json);

// A legal Avro name for `name`, formed as Iceberg's Java library does, but all ASCII.
std::string ToAvroName(std::string_view name);

}  // namespace tarn::codec
