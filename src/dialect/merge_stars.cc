#include "dialect/merge_stars.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "dialect/writes.h"

namespace tarn::dialect {
namespace {

struct Merge {
  Span source;
  std::vector<size_t> stars;
};

Merge Outline(const Tokens& tokens, size_t i) {
  Merge merge;
  for (; i < tokens.size(); i = tokens.Skip(i)) {
    const Token token = tokens[i];
    if (merge.source.begin == 0) {
      if (token.Is("using")) merge.source.begin = i + 1;
    } else if (merge.source.end == 0) {
      if (token.Is("join")) return {};
      if (token.IsAny({"on", "using"})) merge.source.end = i;
    } else if (token.Is("*") && (Cursor(tokens, i - 2).Sees({"update", "set"}) ||
                                 Cursor(tokens, i - 2).Sees({"then", "insert"}))) {
      merge.stars.push_back(i);
    }
  }
  return merge;
}

// Gives the source an alias if it is a query with none.
std::string NameSource(const Tokens& tokens, Span source, Edits& edits) {
  size_t last = source.begin;
  for (size_t i = last; i < source.end; i = tokens.Skip(i)) {
    if (tokens[i].name() && !IsReserved(tokens[i])) last = i;
  }
  if (tokens[last].name()) return QuoteName(Unquote(tokens[last]));
  edits.Before(source.end, " AS unnamed_subquery ");
  return "unnamed_subquery";
}

std::set<std::string> SourceColumns(Span with, Span source, Scope& scope, Edits& edits) {
  std::set<std::string> names;
  try {
    const std::string query = edits.Apply(with).text() + " FROM " + edits.Apply(source).text();
    for (const std::string& name : scope.Describe(query)) names.insert(ToLower(name));
  } catch (const Error& error) {
    // The MERGE will fail in the same way, and point at the place.
    if (error.code() != Code::kInvalid && error.code() != Code::kNotFound) throw;
  }
  return names;
}

}  // namespace

void ExpandMergeStars(const Tokens& tokens, Span with, const std::vector<TableUse>& tables,
                      Scope& scope, Edits& edits) {
  const Merge merge = Outline(tokens, with.end);
  const auto starting_at = [&](size_t i) {
    return std::ranges::find(tables, i, [](const TableUse& use) { return use.span.begin; });
  };
  const auto target = starting_at(with.end + 2);
  if (merge.stars.empty() || target == tables.end()) return;
  const std::optional<LakeTable> table = FindInLake(*target, scope);
  const iceberg::MetadataPtr metadata = table ? scope.Load(table->name) : nullptr;
  if (!metadata) return;
  const std::set<std::string> offered = SourceColumns(with, merge.source, scope, edits);
  const std::vector<table::Field>& columns = metadata->schema().fields;
  if (!std::ranges::all_of(columns, [&](const table::Field& column) {
        return offered.contains(ToLower(column.name));
      })) {
    return;
  }
  const auto named = starting_at(merge.source.begin);
  const std::string source = named == tables.end()
                                 ? NameSource(tokens, merge.source, edits)
                                 : QuoteName(named->alias.value_or(named->parts.back()));
  std::string assignments;
  std::string names;
  std::string values;
  for (const table::Field& column : columns) {
    const std::string_view comma = names.empty() ? "" : ", ";
    assignments += Format("{0}{1} = {2}.{1}", comma, QuoteName(column.name), source);
    values += Format("{}{}.{}", comma, source, QuoteName(column.name));
    names += Format("{}{}", comma, QuoteName(column.name));
  }
  for (const size_t star : merge.stars) {
    edits.Replace(star, tokens[star - 1].Is("set") ? assignments
                                                   : Format("({}) VALUES ({})", names, values));
  }
}

}  // namespace tarn::dialect
