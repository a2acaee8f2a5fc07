#include "engine/bridge/assignments.h"

#include <algorithm>
#include <duckdb/catalog/catalog.hpp>
#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/parser/expression/cast_expression.hpp>
#include <duckdb/parser/expression/columnref_expression.hpp>
#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/parser/expression/function_expression.hpp>
#include <duckdb/parser/statement/update_statement.hpp>
#include <duckdb/parser/tableref/basetableref.hpp>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "dialect/tokenizer.h"

namespace tarn::engine {
namespace {

using duckdb::StringUtil;
using ExpressionPtr = duckdb::unique_ptr<duckdb::ParsedExpression>;
using Tokens = std::span<const dialect::Token>;

constexpr char kJoint = '\x1f';

// The tokens of `a.b…`, if `tokens` start with that and then `=`.
Tokens DottedTarget(Tokens tokens) {
  size_t last = 0;
  while (last + 2 < tokens.size() && tokens[last].name() && tokens[last + 1].Is(".")) last += 2;
  const bool found =
      last > 0 && last + 1 < tokens.size() && tokens[last].name() && tokens[last + 1].Is("=");
  return tokens.first(found ? last + 1 : 0);
}

std::vector<Tokens> DottedTargets(Tokens tokens) {
  std::vector<Tokens> targets;
  int depth = 0;
  bool updating = false;
  bool assigning = false;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const dialect::Token& token = tokens[i];
    if (token.Is("(") || token.Is("[") || token.Is("{")) ++depth;
    if (token.Is(")") || token.Is("]") || token.Is("}")) --depth;
    if (depth != 0) continue;
    if (token.Is("update")) updating = true;
    if (token.Is("set")) assigning = updating;
    if (token.Is("returning") || token.Is(";")) updating = assigning = false;
    if (!assigning || !(token.Is("set") || token.Is(","))) continue;
    const Tokens target = DottedTarget(tokens.subspan(i + 1));
    if (!target.empty()) targets.push_back(target);
  }
  return targets;
}

struct Assignment {
  std::vector<std::string> path;  // From the column down.
  ExpressionPtr value;
};

std::vector<std::string> PathOf(const std::string& name, const duckdb::BaseTableRef& target,
                                const duckdb::TableCatalogEntry& table) {
  if (table.ColumnExists(name) || name.find(kJoint) == std::string::npos) return {name};
  const std::vector<std::string> path = StringUtil::Split(name, kJoint);
  std::vector<std::string> qualifier = {table.catalog.GetName(), table.schema.name, table.name};
  if (!target.alias.empty()) qualifier = {target.alias};
  for (auto start = qualifier.begin(); start != qualifier.end(); ++start) {
    const auto [left, column] =
        std::mismatch(start, qualifier.end(), path.begin(), path.end(),
                      [](const auto& a, const auto& b) { return StringUtil::CIEquals(a, b); });
    if (left == qualifier.end() && column != path.end() && table.ColumnExists(*column)) {
      return {column, path.end()};
    }
  }
  return path;
}

ExpressionPtr Function(const std::string& name, duckdb::vector<ExpressionPtr> arguments) {
  return duckdb::make_uniq<duckdb::FunctionExpression>(name, std::move(arguments));
}

ExpressionPtr Member(const duckdb::ParsedExpression& whole, const std::string& name) {
  duckdb::vector<ExpressionPtr> arguments;
  arguments.push_back(whole.Copy());
  arguments.push_back(duckdb::make_uniq<duckdb::ConstantExpression>(duckdb::Value(name)));
  return Function("struct_extract", std::move(arguments));
}

// Moves out of `from` those whose path has `name` at `depth`.
std::vector<Assignment> TakeFor(const std::string& name, size_t depth,
                                std::vector<Assignment>& from) {
  std::vector<Assignment> taken;
  for (Assignment& each : from) {
    if (StringUtil::CIEquals(each.path[depth], name)) taken.push_back(std::move(each));
  }
  std::erase_if(from, [](const Assignment& each) { return !each.value; });
  return taken;
}

// What `old` becomes by `assignments`, whose first `depth` names lead to it.
ExpressionPtr Assign(ExpressionPtr old, const duckdb::LogicalType& type, const std::string& label,
                     std::vector<Assignment> assignments, size_t depth) {
  if (assignments.empty()) return old;
  if (std::ranges::any_of(assignments,
                          [&](const auto& each) { return each.path.size() == depth; })) {
    if (assignments.size() > 1) throw Error(Code::kInvalid, "SET assigns to {} twice", label);
    if (depth == 1) return std::move(assignments[0].value);
    auto cast = duckdb::make_uniq<duckdb::CastExpression>(type, std::move(assignments[0].value));
    cast->SetQueryLocation(cast->child->GetQueryLocation());  // Marks it as not the user's own.
    return cast;
  }
  duckdb::vector<ExpressionPtr> members;
  if (type.id() == duckdb::LogicalTypeId::STRUCT) {
    for (const auto& [name, member_type] : duckdb::StructType::GetChildTypes(type)) {
      members.push_back(Assign(Member(*old, name), member_type, Format("{}.{}", label, name),
                               TakeFor(name, depth, assignments), depth + 1));
      members.back()->SetAlias(name);
    }
  }
  if (!assignments.empty()) {
    throw Error(Code::kInvalid, "cannot set {0}.{1}: {0} is a {2}, which has no such member", label,
                assignments[0].path[depth], type.ToString());
  }
  return Function("struct_pack", std::move(members));
}

}  // namespace

JoinedTargets::JoinedTargets(const std::string& sql) : original_(sql) {
  if (ToLower(sql).find("update") == std::string::npos) return;
  const std::vector<dialect::Token> tokens = dialect::Tokenize(sql);
  size_t copied = 0;
  for (const Tokens target : DottedTargets(tokens)) {
    std::string name = dialect::Unquote(target[0]);
    for (size_t i = 2; i < target.size(); i += 2) name += kJoint + dialect::Unquote(target[i]);
    text_.append(sql, copied, target[0].offset - copied).append(" " + dialect::QuoteName(name));
    copied = target.back().end();
    ends_.emplace_back(text_.size(), copied);
  }
  if (!ends_.empty()) text_.append(sql, copied);
}

size_t JoinedTargets::OriginalOffset(size_t offset) const {
  size_t original = offset;
  for (const auto& [end, original_end] : ends_) {
    if (end <= offset) original = original_end + (offset - end);
  }
  return std::min(original, original_.size());
}

bool HasJoinedTarget(const duckdb::UpdateSetInfo& set) {
  return std::ranges::any_of(
      set.columns, [](const std::string& name) { return name.find(kJoint) != std::string::npos; });
}

void ExpandJoinedTargets(const duckdb::BaseTableRef& target, const duckdb::TableCatalogEntry& table,
                         duckdb::UpdateSetInfo& set) {
  std::vector<Assignment> assignments;
  for (size_t i = 0; i < set.columns.size(); ++i) {
    assignments.push_back({PathOf(set.columns[i], target, table), std::move(set.expressions[i])});
  }
  set.columns.clear();
  set.expressions.clear();
  for (const duckdb::ColumnDefinition& column : table.GetColumns().Logical()) {
    std::vector<Assignment> own = TakeFor(column.Name(), 0, assignments);
    if (own.empty()) continue;
    auto old = duckdb::make_uniq<duckdb::ColumnRefExpression>(
        column.Name(), target.alias.empty() ? target.table_name : target.alias);
    set.columns.push_back(column.Name());
    set.expressions.push_back(
        Assign(std::move(old), column.Type(), column.Name(), std::move(own), 1));
  }
  if (assignments.empty()) return;
  const std::vector<std::string>& path = assignments[0].path;
  throw Error(Code::kInvalid, "cannot set {}: {} has no such column; DESCRIBE lists its columns",
              StringUtil::Join(duckdb::vector<std::string>(path.begin(), path.end()), "."),
              table.name);
}

}  // namespace tarn::engine
