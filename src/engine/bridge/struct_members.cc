#include "engine/bridge/struct_members.h"

#include <algorithm>
#include <duckdb/planner/expression/bound_cast_expression.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>
#include <duckdb/planner/operator/logical_expression_get.hpp>

#include "base/error.h"

namespace tarn::engine {
namespace {

using duckdb::LogicalType;
using duckdb::StructType;
using Id = duckdb::LogicalTypeId;
using Kind = duckdb::LogicalOperatorType;

// Null unless `type` is a list, an array, or a map, whose elements are structs of key and value.
const LogicalType* ElementOf(const LogicalType& type) {
  if (type.id() == Id::ARRAY) return &duckdb::ArrayType::GetChildType(type);
  const bool list = type.id() == Id::LIST || type.id() == Id::MAP;
  return list ? &duckdb::ListType::GetChildType(type) : nullptr;
}

void CheckStruct(const LogicalType& from, const LogicalType& to, const std::string& table) {
  const auto& given = StructType::GetChildTypes(from);
  const auto& stored = StructType::GetChildTypes(to);
  for (size_t i = 0; i < given.size(); ++i) {
    const auto& [name, type] = given[i];
    if (name.empty()) {  // It goes by position, and DuckDB checks the count.
      if (i < stored.size()) CheckKeepsMembers(type, stored[i].second, table);
      continue;
    }
    const auto member = std::ranges::find_if(
        stored, [&](const auto& each) { return duckdb::StringUtil::CIEquals(each.first, name); });
    if (member == stored.end()) {
      throw Error(
          Code::kInvalid,
          "cannot write to {}: its {} has no member \"{}\"; leave that out of the value, or "
          "add it with ALTER TABLE",
          table, to.ToString(), name);
    }
    CheckKeepsMembers(type, member->second, table);
  }
}

// The binder gives a cast of its own the place of its operand.
bool IsUsers(const duckdb::BoundCastExpression& cast) {
  const duckdb::optional_idx operand = cast.child->GetQueryLocation();
  return operand.IsValid() && !(cast.GetQueryLocation() == operand);
}

void CheckValue(const duckdb::Expression& value, const std::string& table) {
  if (const auto* cast = dynamic_cast<const duckdb::BoundCastExpression*>(&value)) {
    if (IsUsers(*cast)) return;
    CheckKeepsMembers(cast->child->return_type, cast->return_type, table);
    CheckValue(*cast->child, table);
  }
  // An assignment to one member packs the whole struct anew.
  const auto* call = dynamic_cast<const duckdb::BoundFunctionExpression*>(&value);
  if (call == nullptr || call->function.name != "struct_pack") return;
  for (const auto& member : call->children) CheckValue(*member, table);
}

}  // namespace

void CheckKeepsMembers(const LogicalType& from, const LogicalType& to, const std::string& table) {
  if (from.id() == Id::STRUCT && to.id() == Id::STRUCT) {
    CheckStruct(from, to, table);
  } else if (from.id() == Id::STRUCT && to.id() == Id::MAP) {
    for (const auto& [name, type] : StructType::GetChildTypes(from)) {
      CheckKeepsMembers(type, duckdb::MapType::ValueType(to), table);
    }
  } else if (ElementOf(from) != nullptr && ElementOf(to) != nullptr) {
    CheckKeepsMembers(*ElementOf(from), *ElementOf(to), table);
  }
}

void CheckKeepsMembers(const duckdb::LogicalOperator& input, const std::string& table) {
  if (input.type == Kind::LOGICAL_PROJECTION) {
    for (const auto& value : input.expressions) CheckValue(*value, table);
    // The rows of VALUES are cast one by one.
    const duckdb::LogicalOperator& below = *input.children[0];
    if (below.type == Kind::LOGICAL_EXPRESSION_GET) CheckKeepsMembers(below, table);
  } else if (input.type == Kind::LOGICAL_EXPRESSION_GET) {
    for (const auto& row : input.Cast<duckdb::LogicalExpressionGet>().expressions) {
      for (const auto& value : row) CheckValue(*value, table);
    }
  }
}

}  // namespace tarn::engine
