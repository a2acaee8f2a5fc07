#include "sql/completion.h"

#include <algorithm>

#include "base/text.h"
#include "dialect/cursor.h"
#include "dialect/tokenizer.h"

namespace tarn::sql {
namespace {

using dialect::Token;
using dialect::TokenKind;

// Rows of kind, namespace and name. A table in the search path has a second row with no namespace.
constexpr std::string_view kNames = R"(
  WITH columns AS MATERIALIZED (
    SELECT if(database_name = 'system', 'system', schema_name) AS space, table_name, column_name,
           database_name <> 'system' AND in_search_path(database_name, schema_name) AS visible
    FROM duckdb_columns()
    WHERE NOT internal OR 'tarn_' || table_name IN (SELECT function_name FROM duckdb_functions()))
  SELECT 'keyword', keyword_category, keyword_name FROM duckdb_keywords()
  UNION SELECT 'keyword', '', unnest([
    'agent', 'branch', 'bucket', 'clusters', 'collection', 'collections', 'engine', 'field', 'formatted',
    'iceberg', 'identifier', 'mirror', 'named', 'namespace', 'namespaces', 'ordered', 'overwrite', 'partitioned',
    'purge', 'resync', 'retain', 'retention', 'settings', 'snapshots', 'table_changes', 'tag',
    'tblproperties', 'unordered', 'unset', 'views'])
  UNION SELECT 'namespace', '', space FROM columns WHERE space <> 'main'
  UNION SELECT 'namespace', '', schema_name FROM duckdb_schemas() WHERE database_name = 'tarn'
  UNION SELECT 'table', schema_name, view_name FROM duckdb_views() WHERE database_name = 'tarn'
  UNION SELECT 'table', '', view_name FROM duckdb_views()
        WHERE database_name = 'tarn' AND in_search_path(database_name, schema_name)
  UNION SELECT 'table', space, table_name FROM columns
  UNION SELECT 'table', '', table_name FROM columns WHERE visible
  UNION SELECT 'column', '', column_name FROM columns)";

struct Name {
  std::string kind;
  std::string space;  // For a keyword, its category.
  std::string name;
};

struct NameSink : engine::ResultSink {
  void Begin(const engine::ResultHeader& /*header*/) override {}
  void Row(std::span<const engine::Cell> cells) override {
    names.push_back({.kind = std::string(cells[0].value()),
                     .space = std::string(cells[1].value()),
                     .name = std::string(cells[2].value())});
  }
  void End() override {}

  std::vector<Name> names;
};

// What is being typed at the end of the text.
struct Partial {
  size_t start = 0;
  std::string prefix;
  bool quoted = false;
  std::string qualifier;  // The name before a dot, in lower case.
};

std::optional<Partial> FindPartial(std::string_view text) {
  std::vector<Token> tokens = dialect::Tokenize(text);
  if (tokens.empty() || tokens.back().end() != text.size()) return std::nullopt;
  const Token last = tokens.back();
  Partial partial{.start = text.size(),
                  .quoted = last.kind == TokenKind::kQuotedName && !last.closed};
  if (last.kind == TokenKind::kWord || partial.quoted) {
    partial.start = last.offset;
    partial.prefix = last.text.substr(partial.quoted ? 1 : 0);
    tokens.pop_back();
  } else if (!last.Is(".")) {
    return std::nullopt;
  }
  if (tokens.size() >= 2 && tokens.back().Is(".") && tokens[tokens.size() - 2].name()) {
    partial.qualifier = ToLower(dialect::Unquote(tokens[tokens.size() - 2]));
  }
  return partial;
}

bool NeedsQuotes(const std::string& name, const std::vector<Name>& names) {
  const Token token = dialect::ReadToken(name, 0);
  return token.kind != TokenKind::kWord || token.end() != name.size() ||
         std::ranges::any_of(names, [&](const Name& other) {
           return other.kind == "keyword" && other.space == "reserved" && token.Is(other.name);
         });
}

bool Fits(const Name& name, const Partial& partial, bool after_namespace) {
  if (name.name.empty() || !ToLower(name.name).starts_with(ToLower(partial.prefix))) return false;
  if (after_namespace) return name.kind == "table" && ToLower(name.space) == partial.qualifier;
  if (!partial.qualifier.empty()) return name.kind == "column";
  return name.kind == "keyword" ? !partial.quoted : name.space.empty();
}

// A keyword takes the case that the user began it in.
std::string SpellKeyword(const std::string& keyword, const std::string& prefix) {
  return prefix == ToLower(prefix) ? keyword : ToUpper(keyword);
}

}  // namespace

Completions Complete(Connection& connection, std::string_view text) {
  const std::optional<Partial> partial = FindPartial(text);
  if (!partial) return {.start = text.size()};
  NameSink sink;
  connection.Run({.text = std::string(kNames)}, sink);
  const bool after_namespace = std::ranges::any_of(sink.names, [&](const Name& name) {
    return name.kind == "namespace" && ToLower(name.name) == partial->qualifier;
  });

  Completions completions{.start = partial->start};
  for (const Name& name : sink.names) {
    if (!Fits(name, *partial, after_namespace)) continue;
    std::string choice = name.name;
    if (name.kind == "keyword") {
      choice = SpellKeyword(choice, partial->prefix);
    } else if (partial->quoted || NeedsQuotes(choice, sink.names)) {
      choice = dialect::QuoteName(choice);
    }
    completions.choices.push_back(name.kind == "namespace" ? choice + "." : choice);
  }
  std::ranges::sort(completions.choices);
  const auto repeats = std::ranges::unique(completions.choices);
  completions.choices.erase(repeats.begin(), repeats.end());
  return completions;
}

}  // namespace tarn::sql
