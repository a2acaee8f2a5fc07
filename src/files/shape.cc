#include "files/shape.h"

#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <strings.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace tarn::files {
namespace {

using Json = nlohmann::json;
using Kind = table::TypeKind;

constexpr int32_t kMaxDigits = 38;

bool IsNumber(Kind kind) { return kind >= Kind::kInt && kind <= Kind::kDecimal; }

bool IsMoment(Kind kind) {
  return kind == Kind::kDate || kind == Kind::kTimestamp || kind == Kind::kTimestampTz;
}

int32_t WholeDigits(const Shape& number) {
  if (number.kind == Kind::kDecimal) return number.precision - number.scale;
  return number.kind == Kind::kInt ? 10 : 19;
}

void Become(Shape& shape, Kind kind, int32_t precision = 0, int32_t scale = 0) {
  shape = {.name = std::move(shape.name), .kind = kind, .precision = precision, .scale = scale};
}

bool MergeNumbers(Shape& into, const Shape& other) {
  const auto either = [&](Kind kind) { return into.kind == kind || other.kind == kind; };
  if (either(Kind::kFloat) || either(Kind::kDouble)) {
    Become(into, into.kind == other.kind ? *into.kind : Kind::kDouble);
  } else if (either(Kind::kDecimal)) {
    const int32_t scale = std::max(into.scale, other.scale);
    const int32_t precision = std::max(WholeDigits(into), WholeDigits(other)) + scale;
    if (precision > kMaxDigits) return false;
    Become(into, Kind::kDecimal, precision, scale);
  } else {
    into.kind = std::max(into.kind, other.kind);
  }
  return true;
}

bool MergeMembers(Shape& into, const Shape& other, Clash clash) {
  bool agreed = true;
  for (size_t i = 0; i < other.members.size(); ++i) {
    const Shape& member = other.members[i];
    const bool in_place = into.kind != Kind::kStruct ||
                          (i < into.members.size() && into.members[i].name == member.name);
    std::optional<size_t> place = in_place ? i : FindName(into.members, member.name);
    if (place && !in_place && FindName(other.members, into.members[*place].name) != i)
      place.reset();
    if (place) {
      agreed = Merge(into.members.at(*place), member, clash) && agreed;
    } else {
      into.members.push_back(member);
    }
  }
  return agreed;
}

Shape ShapeOf(std::string name, const arrow::DataType& type) {
  using Id = arrow::Type;
  Shape shape{.name = std::move(name)};
  static const std::vector<std::pair<Kind, std::vector<Id::type>>> kKinds = {
      {Kind::kBoolean, {Id::BOOL}},
      {Kind::kInt, {Id::INT8, Id::INT16, Id::INT32, Id::UINT8, Id::UINT16}},
      {Kind::kLong, {Id::INT64, Id::UINT32, Id::DURATION}},
      {Kind::kFloat, {Id::HALF_FLOAT, Id::FLOAT}},
      {Kind::kDouble, {Id::DOUBLE}},
      {Kind::kDate, {Id::DATE32, Id::DATE64}},
      {Kind::kTime, {Id::TIME32, Id::TIME64}},
      {Kind::kBinary, {Id::BINARY, Id::FIXED_SIZE_BINARY}},
  };
  if (const auto* extension = dynamic_cast<const arrow::ExtensionType*>(&type)) {
    if (extension->extension_name() != "arrow.uuid")
      return ShapeOf(shape.name, *extension->storage_type());
    shape.kind = Kind::kUuid;
  } else if (const auto* map = dynamic_cast<const arrow::MapType*>(&type)) {
    shape.kind = Kind::kMap;
    shape.members = {ShapeOf("key", *map->key_type()), ShapeOf("value", *map->item_type())};
  } else if (type.id() == Id::LIST) {
    shape.kind = Kind::kList;
    shape.members = {ShapeOf("element", *type.field(0)->type())};
  } else if (type.id() == Id::STRUCT) {
    shape.kind = Kind::kStruct;
    for (const auto& field : type.fields())
      shape.members.push_back(ShapeOf(field->name(), *field->type()));
  } else if (const auto* decimal = dynamic_cast<const arrow::Decimal128Type*>(&type)) {
    Become(shape, Kind::kDecimal, decimal->precision(), decimal->scale());
  } else if (const auto* time = dynamic_cast<const arrow::TimestampType*>(&type)) {
    shape.kind = time->timezone().empty() ? Kind::kTimestamp : Kind::kTimestampTz;
  } else if (type.id() == Id::UINT64) {
    Become(shape, Kind::kDecimal, 20);
  } else if (type.id() != Id::NA) {
    shape.kind = Kind::kString;
    for (const auto& [kind, ids] : kKinds) {
      if (std::ranges::count(ids, type.id()) > 0) shape.kind = kind;
    }
  }
  return shape;
}

Json ToJson(const Shape& shape) {
  Json members = Json::array();
  for (const Shape& member : shape.members) members.push_back(ToJson(member));
  return Json::array({shape.name, shape.kind ? static_cast<int>(*shape.kind) : -1, shape.precision,
                      shape.scale, shape.nameless, std::move(members)});
}

Shape FromJson(const Json& json) {
  Shape shape{
      .name = json.at(0), .precision = json.at(2), .scale = json.at(3), .nameless = json.at(4)};
  if (const int kind = json.at(1); kind >= 0) shape.kind = static_cast<Kind>(kind);
  for (const Json& member : json.at(5)) shape.members.push_back(FromJson(member));
  return shape;
}

void AssignIds(std::vector<table::Field>& fields, int32_t& last) {
  for (table::Field& field : fields) field.id = table::FieldId{++last};
  for (table::Field& field : fields) AssignIds(field.type.children, last);
}

}  // namespace

bool Merge(Shape& into, const Shape& other, Clash clash) {
  if (!other.kind) return true;
  if (!into.kind) {
    std::string name = std::move(into.name);
    into = other;
    into.name = std::move(name);
    return true;
  }
  const Kind low = std::min(*into.kind, *other.kind);
  const Kind high = std::max(*into.kind, *other.kind);
  if (IsNumber(low) && IsNumber(high)) {
    if (MergeNumbers(into, other)) return true;
  } else if (low == high) {
    return MergeMembers(into, other, clash);
  } else if ((IsMoment(low) && IsMoment(high)) || (low == Kind::kString && high == Kind::kBinary)) {
    into.kind = high;
    return true;
  }
  if (clash == Clash::kText) Become(into, Kind::kString);
  return false;
}

template <typename Named>
std::optional<size_t> FindName(const std::vector<Named>& all, std::string_view name) {
  std::optional<size_t> similar;
  size_t count = 0;
  for (size_t i = 0; i < all.size(); ++i) {
    const std::string& known = all[i].name;
    if (known.size() != name.size()) continue;
    if (known == name) return i;
    if (strncasecmp(known.data(), name.data(), name.size()) != 0) continue;
    similar = i;
    ++count;
  }
  return count == 1 ? similar : std::nullopt;
}
template std::optional<size_t> FindName(const std::vector<Shape>&, std::string_view);
template std::optional<size_t> FindName(const std::vector<table::Field>&, std::string_view);

Shape ShapeOf(const arrow::Schema& schema) { return ShapeOf("", *arrow::struct_(schema.fields())); }

table::Type ToType(const Shape& shape) {
  if (!shape.kind || (shape.kind == Kind::kStruct && shape.members.empty())) return {};
  table::Type type{.kind = *shape.kind, .precision = shape.precision, .scale = shape.scale};
  for (const Shape& member : shape.members) {
    type.children.push_back({.name = member.name, .type = ToType(member)});
  }
  if (type.kind == Kind::kMap) type.children.at(0).required = true;
  return type;
}

void AssignIds(std::vector<table::Field>& fields) {
  int32_t last = 0;
  AssignIds(fields, last);
}

// Not JSON's text, since a name in a file may be any bytes.
std::string Serialize(const Shape& shape) {
  std::string bytes;
  Json::to_cbor(ToJson(shape), bytes);
  return bytes;
}

Shape ParseShape(std::string_view text) { return FromJson(Json::from_cbor(text)); }

}  // namespace tarn::files
