#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "source/mysql/tokens.h"
#include "table/schema.h"

namespace tarn::source::mysql {

enum class Family : uint8_t {
  kUnknown,
  kInteger,
  kBit,
  kYear,
  kDecimal,
  kFloat,
  kDouble,
  kDate,
  kDateTime,
  kTimestamp,
  kTime,
  kChar,
  kVarChar,
  kText,
  kBinary,
  kVarBinary,
  kBlob,
  kEnum,
  kSet,
  kJson,
  kGeometry,
  kVector,
};

// A column's type, but for its character set, which each value comes with.
struct ColumnType {
  Family family = Family::kUnknown;
  int64_t size =
      0;  // An integer's bytes, a number's digits, or the most bits, characters or bytes.
  int64_t scale = 0;  // Digits after the point.
  bool is_unsigned = false;
  std::vector<std::string> labels;

  bool is_text() const { return family >= Family::kChar && family <= Family::kText; }
  bool is_bytes() const { return family >= Family::kBinary && family <= Family::kBlob; }
  bool operator==(const ColumnType& other) const = default;
};

// Reads a type as a statement or the catalog spells it. What is not known is Family::kUnknown.
ColumnType ReadType(Cursor& in, SqlMode mode);

// How it is stored. Throws Code::kInvalid if it cannot be stored as `wanted`.
table::Type StoredType(const ColumnType& type, const std::optional<table::Type>& wanted);

// Whether a strict ALTER TABLE from one type to the other leaves every value as it was.
bool KeepsValues(const ColumnType& before, const ColumnType& after);

}  // namespace tarn::source::mysql
