#include "source/mysql/column_type.h"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "source/decimal.h"

namespace tarn::source::mysql {
namespace {

using enum Family;
using table::TypeKind;

constexpr int64_t kMaxCharacterBytes = 4;

const std::map<std::string, ColumnType>& Names() {
  static const auto names = [] {
    std::map<std::string, ColumnType> all;
    const auto add = [&](Family family, int64_t size,
                         std::initializer_list<const char*> spellings) {
      for (const char* name : spellings) all[name] = {family, size};
    };
    add(kInteger, 1, {"tinyint", "int1", "bool", "boolean"});
    add(kInteger, 2, {"smallint", "int2"});
    add(kInteger, 3, {"mediumint", "int3", "middleint"});
    add(kInteger, 4, {"int", "integer", "int4"});
    add(kInteger, 8, {"bigint", "int8"});
    add(kBit, 1, {"bit"});
    add(kYear, 0, {"year"});
    add(kDecimal, 10, {"decimal", "numeric", "dec", "fixed"});
    add(kFloat, 0, {"float", "float4"});
    add(kDouble, 0, {"double", "real", "float8"});
    add(kDate, 0, {"date"});
    add(kDateTime, 0, {"datetime"});
    add(kTimestamp, 0, {"timestamp"});
    add(kTime, 0, {"time"});
    add(kChar, 1, {"char", "character", "nchar"});
    add(kVarChar, 0, {"varchar", "nvarchar"});
    add(kBinary, 1, {"binary"});
    add(kVarBinary, 0, {"varbinary"});
    int64_t bytes = 1;
    for (const std::string size : {"tiny", "", "medium", "long"}) {
      bytes <<= 8;
      all[size + "text"] = {kText, bytes - 1};
      all[size + "blob"] = {kBlob, bytes - 1};
    }
    add(kEnum, 0, {"enum"});
    add(kSet, 0, {"set"});
    add(kJson, 0, {"json"});
    add(kGeometry, 0,
        {"geometry", "point", "linestring", "polygon", "multipoint", "multilinestring",
         "multipolygon", "geometrycollection", "geomcollection"});
    add(kVector, 2048, {"vector"});
    return all;
  }();
  return names;
}

void TakeArguments(Cursor in, ColumnType& type) {
  constexpr int64_t kFloatBits = 24;
  std::vector<int64_t> numbers;
  while (!in.done()) {
    const std::string text = in.TakeItem().Peek().text;
    numbers.push_back(std::clamp<int64_t>(std::strtoll(text.c_str(), nullptr, 10), 0, UINT32_MAX));
    if (type.family == kEnum || type.family == kSet) {
      type.labels.push_back(text.substr(0, text.find_last_not_of(' ') + 1));
    }
  }
  if (numbers.empty() || !type.labels.empty() || type.family == kInteger || type.family == kYear) {
    return;
  }
  if (type.family >= kDateTime && type.family <= kTime) {
    type.scale = numbers[0];
  } else if (type.family == kText || type.family == kBlob) {
    type = {};  // The server picks the size.
  } else if (type.family == kFloat && numbers.size() == 1) {
    if (numbers[0] > kFloatBits) type.family = kDouble;
  } else {
    type.size = numbers[0];
    type.scale = numbers.size() > 1 ? numbers[1] : 0;
  }
}

table::Type NaturalType(const ColumnType& type) {
  const table::Type unsigned_long{.kind = TypeKind::kDecimal, .precision = 20};
  switch (type.family) {
    case kInteger:
      if (type.size == 8 && type.is_unsigned) return unsigned_long;
      return {.kind =
                  type.size + (type.is_unsigned ? 1 : 0) > 4 ? TypeKind::kLong : TypeKind::kInt};
    case kBit:
      if (type.size == 64) return unsigned_long;
      return {.kind = type.size == 1 ? TypeKind::kBoolean : TypeKind::kLong};
    case kYear:
      return {.kind = TypeKind::kInt};
    case kDecimal:
      if (type.size < 1 || type.size > kMaxDecimalDigits || type.scale > type.size) return {};
      return {TypeKind::kDecimal, static_cast<int32_t>(type.size),
              static_cast<int32_t>(type.scale)};
    case kFloat:
      return {.kind = TypeKind::kFloat};
    case kDouble:
      return {.kind = TypeKind::kDouble};
    case kDate:
      return {.kind = TypeKind::kDate};
    case kDateTime:
      return {.kind = TypeKind::kTimestamp};
    case kTimestamp:
      return {.kind = TypeKind::kTimestampTz};
    case kVector:
      return {.kind = TypeKind::kList,
              .children = {{.name = "element", .type = {.kind = TypeKind::kFloat}}}};
    default:
      return {.kind = type.is_bytes() || type.family == kGeometry ? TypeKind::kBinary
                                                                  : TypeKind::kString};
  }
}

bool KeepsLabels(const ColumnType& before, const ColumnType& after) {
  auto next = after.labels.begin();
  for (const std::string& label : before.labels) {
    // A set's text lists its members in the type's order.
    next =
        std::find(before.family == kSet ? next : after.labels.begin(), after.labels.end(), label);
    if (next == after.labels.end()) return false;
  }
  return true;
}

}  // namespace

ColumnType ReadType(Cursor& in, SqlMode mode) {
  const std::string name = ToLower(in.Next().text);
  const auto found = Names().find(name);
  if (found == Names().end()) return {};
  ColumnType type = found->second;
  if (name == "real" && mode.real_as_float()) type.family = kFloat;
  if (type.family == kChar && in.Accept("varying")) type.family = kVarChar;
  in.Accept("precision");
  TakeArguments(in.TakeGroup(), type);
  while (in.Peek().IsAny({"signed", "unsigned", "zerofill"})) {
    type.is_unsigned |= !in.Next().Is("signed") && type.family == kInteger;
  }
  return type;
}

table::Type StoredType(const ColumnType& type, const std::optional<table::Type>& wanted) {
  table::Type natural = NaturalType(type);
  if (!wanted || *wanted == natural) return natural;
  const bool number = wanted->kind == TypeKind::kDecimal || wanted->kind == TypeKind::kDouble ||
                      wanted->kind == TypeKind::kLong;
  if (wanted->kind == TypeKind::kString ||
      (number && type.family >= kInteger && type.family <= kDecimal) ||
      (wanted->kind == TypeKind::kBoolean && type.family == kInteger)) {
    return *wanted;
  }
  throw Error(
      Code::kInvalid,
      "it cannot be stored as {}: any column can be a string, a decimal or integer column a "
      "decimal(p,s), long or double, and an integer column a boolean",
      table::ToString(*wanted));
}

// A strict statement fails where a value does not fit, but rounds, and cuts off spaces, silently.
bool KeepsValues(const ColumnType& before, const ColumnType& after) {
  if (before.family == kUnknown) return false;
  if (before == after) return true;
  if (before.is_text() && after.is_text()) {
    const int64_t bytes_each =
        before.family != kText && after.family == kText ? kMaxCharacterBytes : 1;
    return (after.family != kChar || before.family == kChar) &&
           before.size * bytes_each <= after.size;
  }
  if (before.is_bytes() && after.is_bytes())
    return after.family != kBinary && before.size <= after.size;
  if (before.family == kFloat || before.family == kDouble) {
    return (after.family == kDouble || after.family == before.family) && after.size == 0;
  }
  if (before.family != after.family) return false;
  switch (before.family) {
    case kInteger:
    case kBit:
      return true;
    case kDecimal:
      return before.scale == after.scale;
    case kDateTime:
    case kTimestamp:
      return before.scale <= after.scale;
    case kEnum:
    case kSet:
      return KeepsLabels(before, after);
    default:
      return false;
  }
}

}  // namespace tarn::source::mysql
