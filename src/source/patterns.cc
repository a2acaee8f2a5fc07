#include "source/patterns.h"

#include <algorithm>

#include "base/error.h"

namespace tarn::source {
namespace {

std::string QuoteIfNeeded(std::string_view part) {
  if (part.find_first_of(".,*\"") == std::string_view::npos) return std::string(part);
  std::string quoted = "\"";
  for (const char c : part) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

bool MatchGlob(const std::vector<std::string>& pieces, std::string_view text) {
  if (pieces.size() == 1) return text == pieces.front();
  if (!text.starts_with(pieces.front())) return false;
  text.remove_prefix(pieces.front().size());
  for (size_t i = 1; i + 1 < pieces.size(); ++i) {
    const size_t at = text.find(pieces[i]);
    if (at == std::string_view::npos) return false;
    text.remove_prefix(at + pieces[i].size());
  }
  return text.ends_with(pieces.back());
}

}  // namespace

std::string QualifiedName(std::string_view schema, std::string_view table) {
  return QuoteIfNeeded(schema) + '.' + QuoteIfNeeded(table);
}

std::string EveryTableOf(std::string_view schema) { return QuoteIfNeeded(schema) + ".*"; }

std::pair<std::string, std::string> SplitName(const std::string& qualified) {
  const auto [schema, table, chosen] = Patterns::Parse({qualified}, "");
  return {schema[0], table[0]};
}

std::string OnlyTableOf(const std::string& pattern, const std::string& default_schema) {
  const auto [schema, table, chosen] = Patterns::Parse({pattern}, default_schema);
  return schema.size() == 1 && table.size() == 1 ? QualifiedName(schema[0], table[0]) : "";
}

Patterns::Patterns(const std::vector<std::string>& patterns, const std::string& default_schema,
                   const std::vector<Rule>& rules) {
  if (patterns.empty()) patterns_.push_back(Parse({"*.*"}, default_schema));
  for (const std::string& text : patterns) patterns_.push_back(Parse({text}, default_schema));
  for (const Rule& rule : rules) patterns_.push_back(Parse(rule, default_schema));
}

Patterns::Pattern Patterns::Parse(const Rule& rule, const std::string& default_schema) {
  const std::string& text = rule.pattern;
  std::vector<Glob> parts{{""}};
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"' && quoted && text[i + 1] == '"') {
      parts.back().back() += text[++i];
    } else if (c == '"') {
      quoted = !quoted;
    } else if (c == '.' && !quoted) {
      parts.push_back({""});
    } else if (c == '*' && !quoted) {
      parts.back().emplace_back();
    } else {
      parts.back().back() += c;
    }
  }
  if (quoted || parts.size() > 2 || std::ranges::count(parts, Glob{""}) > 0) {
    throw Error(Code::kInvalid,
                "'{}' is not a table pattern; write schema.table, such as public.orders or "
                "'public.*', with double quotes around a name that holds a dot",
                text);
  }
  const Glob unnamed = default_schema.empty() ? Glob{"", ""} : Glob{default_schema};
  return {parts.size() == 2 ? parts.front() : unnamed, parts.back(), rule.chosen};
}

const Patterns::Pattern* Patterns::Find(std::string_view schema, std::string_view table) const {
  const auto last = std::find_if(patterns_.rbegin(), patterns_.rend(), [&](const Pattern& pattern) {
    return MatchGlob(pattern.schema, schema) && MatchGlob(pattern.table, table);
  });
  return last == patterns_.rend() ? nullptr : &*last;
}

bool Patterns::Match(std::string_view schema, std::string_view table) const {
  const Pattern* found = Find(schema, table);
  return found != nullptr && found->chosen;
}

bool Patterns::Rejects(std::string_view schema, std::string_view table) const {
  const Pattern* found = Find(schema, table);
  return found != nullptr && !found->chosen;
}

void Exclusions::Add(const std::string& pattern, const std::string& column) {
  entries_.push_back({pattern, column, Patterns({pattern})});
}

void Exclusions::Add(const std::string& item) {
  std::vector<size_t> dots;
  std::string column;
  bool quoted = false;
  for (size_t i = 0; i < item.size(); ++i) {
    if (item[i] == '"' && quoted && item[i + 1] == '"') {
      column += item[++i];
    } else if (item[i] == '"') {
      quoted = !quoted;
    } else if (item[i] == '.' && !quoted) {
      dots.push_back(i);
      column.clear();
    } else {
      column += item[i];
    }
  }
  if (quoted || dots.size() != 2 || column.empty()) {
    throw Error(Code::kInvalid, "each item must be schema.table.column");
  }
  Add(item.substr(0, dots.back()), column);
}

std::set<std::string> Exclusions::Of(std::string_view schema, std::string_view table) const {
  std::set<std::string> columns;
  for (const Entry& entry : entries_) {
    if (entry.tables.Match(schema, table)) columns.insert(entry.column);
  }
  return columns;
}

}  // namespace tarn::source
