#pragma once

#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tarn::source {

// "schema.table", with double quotes around a part that holds a dot, comma, star or quote.
std::string QualifiedName(std::string_view schema, std::string_view table);
std::pair<std::string, std::string> SplitName(const std::string& qualified);
std::string EveryTableOf(std::string_view schema);  // As a pattern.

// The name of the one table that `pattern` can match. Empty if it can match several.
std::string OnlyTableOf(const std::string& pattern, const std::string& default_schema);

// Takes the tables of a pattern in, or leaves them out, whatever came before.
struct Rule {
  std::string pattern;
  bool chosen = true;

  bool operator==(const Rule& other) const = default;
};

// Chooses tables by patterns such as `public.*`, `sales.order_*` and `"my.schema".t`. Case counts.
// Outside quotes `*` is any run of characters.
class Patterns {
 public:
  // No patterns means every table. An empty `default_schema` is any. Throws Code::kInvalid.
  explicit Patterns(const std::vector<std::string>& patterns,
                    const std::string& default_schema = "public",
                    const std::vector<Rule>& rules = {});

  bool Match(std::string_view schema, std::string_view table) const;
  bool Rejects(std::string_view schema, std::string_view table) const;  // A rule leaves it out.

 private:
  friend std::pair<std::string, std::string> SplitName(const std::string& qualified);
  friend std::string OnlyTableOf(const std::string& pattern, const std::string& default_schema);

  // The literal pieces between a part's stars.
  using Glob = std::vector<std::string>;
  struct Pattern {
    Glob schema;
    Glob table;
    bool chosen = true;
  };

  static Pattern Parse(const Rule& rule, const std::string& default_schema);
  const Pattern* Find(std::string_view schema, std::string_view table) const;

  std::vector<Pattern> patterns_;  // The last that fits decides.
};

// Columns that never reach the lake.
class Exclusions {
 public:
  struct Entry {
    std::string pattern;  // Of tables, with a schema.
    std::string column;
    Patterns tables;
  };

  void Add(const std::string& pattern, const std::string& column);
  // Such as `public.cards.number` or `*.*."a.b"`. Throws Code::kInvalid.
  void Add(const std::string& item);

  std::set<std::string> Of(std::string_view schema, std::string_view table) const;
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
};

}  // namespace tarn::source
