#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "table/schema.h"

namespace tarn::files {

// A type as far as it has been inferred. The shape of a file is a struct of its columns.
struct Shape {
  std::string name;
  std::optional<table::TypeKind> kind;  // Absent while only NULL has been seen.
  int32_t precision = 0;                // Of a decimal.
  int32_t scale = 0;
  std::vector<Shape> members;  // As table::Type::children.
  bool nameless = false;       // Of a file with no header.

  bool operator==(const Shape& other) const = default;
};

// A struct in a column that would have more members than this is taken as text.
inline constexpr size_t kMaxMembers = 1'000;
inline constexpr size_t kMaxColumns = 10'000;

// What Merge() does where no type holds the values of both.
enum class Clash : uint8_t { kText, kKeep };

// Widens `into` to hold the values of `other` too. Members go by name, in any case unless that is
// ambiguous. False after a clash.
bool Merge(Shape& into, const Shape& other, Clash clash);

// Where `name` is among `all`: as it is spelled or, if just one differs only in case, that one.
template <typename Named>
std::optional<size_t> FindName(const std::vector<Named>& all, std::string_view name);

Shape ShapeOf(const arrow::Schema& schema);
table::Type ToType(const Shape& shape);  // Its fields have no ids. What is not known is text.
void AssignIds(std::vector<table::Field>& fields);

std::string Serialize(const Shape& shape);
Shape ParseShape(std::string_view text);

}  // namespace tarn::files
