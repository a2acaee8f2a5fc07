#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "dialect/statements/reader.h"
#include "dialect/table_names.h"

namespace tarn::dialect {
namespace {

using What = Show::What;

// DuckDB lists none, since it counts them among its own views.
constexpr const char* kSystemTables =
    "SELECT view_name AS name FROM duckdb_views() WHERE database_name = 'system' AND "
    "'tarn_' || view_name IN (SELECT function_name FROM duckdb_functions()) ORDER BY name";

// Spark's patterns have `*` and `|`, and ClickHouse's `%` and `_`.
std::string ReadPattern(Reader& in) {
  const bool negated = in.Accept("not");
  in.AcceptAny({"like", "ilike"});
  std::string pattern = in.String("a pattern");
  std::ranges::replace(pattern, '*', '%');
  std::string condition = "false";
  for (const auto part : std::views::split(pattern, '|')) {
    condition += " OR name ILIKE " + QuoteString({part.begin(), part.end()});
  }
  return Format("{}({})", negated ? "NOT " : "", condition);
}

void RewriteShowTables(Reader& in, size_t start) {
  const size_t from = in.at();
  std::vector<std::string> parts;
  if (in.AcceptAny({"from", "in"})) {
    const size_t end = in.tokens().NameEnd(in.at());
    if (in.Peek().name()) parts = in.tokens().NameParts({in.at(), end});
    in.MoveTo(end);
  }
  if (const std::optional<std::string> space = FindDatabaseSpace(parts, in.scope)) {
    in.edits.Replace({start, in.at()},
                     Format("SELECT name FROM catalog_tables({})", QuoteString(*space)));
  } else if (parts.size() == 1 && SameName(parts[0], "system")) {
    in.edits.Replace({start, in.at()}, kSystemTables);
  } else if (in.at() > from) {
    if (in.tokens()[from].Is("in")) in.edits.Replace(from, "FROM");
    if (const Token first = in.tokens()[from + 1]; first.Is("default"))
      in.edits.Replace(from + 1, QuoteName(first.text));
  }
  if (!in.Peek().IsAny({"like", "ilike", "not"}) && !in.Peek().string()) return;
  const size_t pattern = in.at();
  const std::string condition = ReadPattern(in);
  in.edits.Before(start, "SELECT * FROM (");
  in.edits.Replace({pattern, in.at()}, ") WHERE " + condition + " ORDER BY name");
}

// DuckDB's `SHOW name` describes a table.
bool NamesTable(Reader& in) {
  if (in.Peek(1).Is(".")) return true;
  if (!in.Peek(1).text.empty()) return false;
  const std::vector<std::string> parts{Unquote(in.Peek())};
  const std::optional<TableName> name = in.scope.Resolve(parts, false);
  return name ? in.scope.Exists(*name) : in.scope.Resolve(parts, true).has_value();
}

MaybeCommand ReadList(Reader& in) {
  if (NamesTable(in)) return {};
  Show show{.what = in.Peek().Is("views") ? What::kViews : What::kNamespaces};
  const std::string statement = "SHOW " + ToUpper(in.Peek().text);
  in.Skip();
  std::vector<std::string> parts;
  const size_t start = in.at();
  if (in.AcceptAny({"from", "in"})) parts = in.Path("a namespace");
  const std::optional<std::string> in_database = FindDatabaseSpace(parts, in.scope);
  if (parts.size() == 1 && SameName(parts[0], "tarn")) parts.clear();
  if (in.Peek().Is("like") || in.Peek().string()) {
    in.Refuse(statement + " LIKE", "query information_schema");
  }
  if (in_database) {
    show.name.space = parts.empty() && show.what == What::kNamespaces
                          ? in_database->substr(0, in_database->find('.'))
                          : *in_database;
    return show;
  }
  if (show.what == What::kNamespaces) {
    if (!parts.empty())
      in.tokens().Fail(start, "namespaces are in the catalog tarn, and hold no others");
    return show;
  }
  const auto space = parts.size() > 2 ? std::nullopt : in.scope.ResolveNamespace(parts);
  if (!space)
    in.tokens().Fail(start, "SHOW VIEWS lists the lake's; query duckdb_views() for others");
  show.name.space = *space;
  return show;
}

Show ReadDescribedNamespace(Reader& in) {
  in.Skip();
  if (in.Peek(1).name()) in.Accept("extended");
  const size_t start = in.at();
  const std::vector<std::string> parts = in.Path("a namespace");
  const auto space =
      parts.size() > 2 ? FindDatabaseSpace(parts, in.scope) : in.scope.ResolveNamespace(parts);
  if (!space) in.tokens().Fail(start, "that is no namespace of the lake; query duckdb_schemas()");
  return {.what = What::kNamespace, .name = {.space = *space}};
}

}  // namespace

MaybeCommand ReadShow(Reader& in) {
  const size_t start = in.at();
  if (!in.Accept("show")) return {};
  if (in.Accept({"named", "collections"})) return Show{.what = What::kCollections};
  if (in.Peek().IsAny({"namespaces", "views"})) return ReadList(in);
  if (in.Peek().Is("schemas") && in.Peek(1).IsAny({"from", "in"})) return ReadList(in);
  if (in.Peek().Is("databases") && in.Peek(1).text.empty() && !in.scope.Databases().empty()) {
    in.edits.Replace({start, in.at() + 1},
                     "SELECT database_name FROM (SHOW DATABASES) UNION ALL SELECT name FROM "
                     "catalog_tables() ORDER BY 1");
    return {};
  }
  if (in.Peek(2).name() && in.Accept({"create", "database"})) {
    return Show{.what = What::kCreateDatabase, .name = {.space = in.Name("the database's name")}};
  }
  if (in.Accept("create")) {
    if (in.Peek(1).name()) in.AcceptAny({"table", "view"});
    return Show{.what = What::kCreate, .name = in.NeedLakeName("SHOW CREATE")};
  }
  if (in.Peek(1).name() && in.Accept("tblproperties")) {
    Show show{.what = What::kProperties, .name = in.NeedLakeName("SHOW TBLPROPERTIES")};
    if (in.Accept("(")) {
      show.key = in.Key("a property's name");
      in.Expect(")");
    }
    return show;
  }
  if (in.Peek().Is("partitions") && in.Peek(1).name()) {
    in.Refuse("SHOW PARTITIONS", "query the metadata table, as in SELECT * FROM t.partitions");
  }
  if (in.Accept("tables")) {
    RewriteShowTables(in, start);
  } else if (in.Accept({"columns", "from"}) || in.Accept({"columns", "in"})) {
    in.edits.Replace({start, in.at()}, "DESCRIBE");
  } else if (in.Accept({"current", "namespace"})) {
    in.edits.Replace({start, in.at()},
                     "SELECT current_database() AS catalog, current_schema() AS namespace");
  }
  return {};
}

MaybeCommand ReadDescribe(Reader& in) {
  if (!in.AcceptAny({"describe", "desc"})) return {};
  const Tokens& tokens = in.tokens();
  if (in.Peek().Is("query") && tokens.StartsQuery(in.at() + 1)) in.edits.Replace(in.at(), "");
  if (in.Peek().IsAny({"namespace", "database", "schema"}) && in.Peek(1).name()) {
    return ReadDescribedNamespace(in);
  }
  const size_t start = in.at();
  if (in.Peek(1).name() && in.Accept("history")) {
    TableName table = in.NeedLakeName("DESCRIBE HISTORY");
    table.name += "$history";
    Query query;
    query.sql.Add("FROM " + FullName({table}), tokens[start].offset);
    return query;
  }
  if (tokens.StartsQuery(start + (in.Peek().Is("query") ? 1 : 0)) && !in.Peek().Is("table"))
    return {};
  in.Accept("table");
  const size_t word = in.at();
  const bool detailed = in.Peek(1).name() && in.AcceptAny({"formatted", "extended"});
  const Span name{in.at(), tokens.NameEnd(in.at())};
  if (in.Peek().name() && !IsReserved(in.Peek()) && tokens.IsGroup(name.end)) {
    in.edits.Replace({start, name.begin}, "SELECT * FROM ");
    return {};
  }
  if (!detailed) return {};
  if (const auto suffixed = FindSuffixed(tokens.NameParts(name), in.scope)) {
    in.edits.Replace(name, FullName(*suffixed));
  } else if (auto table = in.LakeName()) {
    return Show{.what = What::kFormatted, .name = *std::move(table)};
  }
  in.edits.Replace(word, "");
  return {};
}

}  // namespace tarn::dialect
