#include "source/postgres/fingerprint.h"

#include <arrow/array/array_base.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "source/postgres/row_builder.h"

namespace tarn::source::postgres {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Alias, number, name, type, modifier)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Past, until, last_number, aliases, fills)

namespace {

constexpr int kVersion = 2;
constexpr Oid kTextOid = 25;
constexpr Oid kVarcharOid = 1043;
constexpr const char* kDisputed = "?";  // In place of a fill on which partitions disagree.

struct PrintedColumn {
  std::string name;
  Oid type = 0;
  int32_t modifier = 0;
  std::string type_name;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PrintedColumn, name, type, modifier, type_name)

struct Print {
  int version = kVersion;
  Oid id = 0;
  std::map<int16_t, PrintedColumn> columns;
  std::string column_versions;
  std::map<Oid, Oid> files;        // By leaf.
  std::map<Oid, Oid> memberships;  // By member. 0 until it is published.
  std::map<std::string, std::string> spellings;
  // Version 1 lacks the rest.
  int16_t last_number = 0;
  std::vector<Alias> skipped;
  Past past;
  std::map<Oid, std::string> routes;  // By leaf, where it has one.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Print, version, id, columns, column_versions, files,
                                                memberships, spellings, last_number, skipped, past,
                                                routes)

Print Parse(const std::string& fingerprint) {
  auto print = nlohmann::json::parse(fingerprint).get<Print>();
  if (!print.columns.empty()) {
    print.last_number = std::max(print.last_number, print.columns.rbegin()->first);
  }
  return print;
}

std::string Dump(const Print& print) {
  return nlohmann::json(print).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::vector<Alias> AliasesOf(const Print& print) {
  std::vector<Alias> aliases = print.skipped;
  for (const auto& [number, column] : print.columns) {
    aliases.push_back({number, column.name, column.type, column.modifier});
  }
  return aliases;
}

// Only the partitions that were there before the column can have rows without it.
std::string FillOf(const Print& before, const Relation& now, const std::string& column) {
  std::set<std::string> values;
  for (const auto& [leaf, file] : before.files) {
    const auto missing = now.missing.find(leaf);
    const bool has = missing != now.missing.end() && missing->second.contains(column);
    values.insert(has ? missing->second.at(column) : "");
  }
  if (values.size() > 1 || (values.empty() && !now.leaves.empty())) return kDisputed;
  return values.empty() ? "" : *values.begin();
}

std::string Summarize(const Print& before, const Print& after) {
  std::string summary;
  const auto add = [&](const std::string& one) { summary += (summary.empty() ? "" : ", ") + one; };
  for (const auto& [number, old] : before.columns) {
    const auto found = after.columns.find(number);
    if (found == after.columns.end()) {
      const bool skipped = std::ranges::count(after.skipped, number, &Alias::number) > 0;
      add(Format("column {} was {}", old.name, skipped ? "excluded" : "dropped"));
      continue;
    }
    const PrintedColumn& now = found->second;
    if (now.name != old.name) add(Format("column {} was renamed to {}", old.name, now.name));
    if (now.type != old.type || now.modifier != old.modifier) {
      add(Format("column {} changed from {} to {}", old.name, old.type_name, now.type_name));
    }
  }
  for (const auto& [number, now] : after.columns) {
    if (!before.columns.contains(number)) add(Format("column {} was added", now.name));
  }
  return summary;
}

// Such a change of type without a rewrite leaves each value's bytes and their meaning alone.
bool KeepsValues(Oid before, Oid after) {
  const auto is_text = [](Oid type) { return type == kTextOid || type == kVarcharOid; };
  return before == after || (is_text(before) && is_text(after));
}

// The log names a column, but not its number. A column that is gone could have been taken for one
// that was added, if that ever had its name, which only a different type rules out.
bool MayBeConfused(const Print& after) {
  const Past& past = after.past;
  const std::vector<Alias> live = AliasesOf(after);
  const auto added = std::ranges::count_if(
      live, [&](const Alias& column) { return column.number > past.last_number; });
  if (added > 0 && added != after.last_number - past.last_number) return true;
  for (const Alias& old : past.aliases) {
    const bool gone = std::ranges::count(live, old.number, &Alias::number) == 0;
    for (const Alias& now : live) {
      if (now.number == old.number) continue;
      if (now.name == old.name) return true;
      if (gone && now.number > past.last_number && KeepsValues(old.type, now.type)) return true;
    }
  }
  return false;
}

// Null for NULL. Throws Code::kInvalid if the value cannot be stored.
std::shared_ptr<arrow::Array> ParseFill(const Relation& relation, size_t column,
                                        const std::string& missing) {
  if (missing.empty()) return nullptr;
  Relation one;
  one.columns = {relation.columns[column]};
  one.attributes = {relation.attributes[column]};
  RowBuilder row(one, false, arrow::default_memory_pool());
  row.AppendMissing(0, missing);
  row.EndRow();
  AlteredValues altered;
  const auto batch = row.Finish(altered);
  if (!altered.empty()) throw Error(Code::kInvalid, "only a copy counts altered values");
  return batch->column(0);
}

// Empty unless the change can be followed.
std::vector<Origin> FindOrigins(const Print& before, const Print& after, const Relation& now) {
  if (MayBeConfused(after)) return {};
  for (const Alias& skipped : after.skipped) {
    if (before.columns.contains(skipped.number)) return {};  // Its stored values must go.
  }
  std::vector<Origin> origins;
  for (const auto& [number, column] : after.columns) {
    if (const auto old = before.columns.find(number); old != before.columns.end()) {
      if (!KeepsValues(old->second.type, column.type)) return {};
      origins.push_back({static_cast<int>(std::distance(before.columns.begin(), old))});
      continue;
    }
    const auto fill = after.past.fills.find(number);
    if (fill == after.past.fills.end() || fill->second == kDisputed) return {};
    try {
      origins.push_back({.fill = ParseFill(now, origins.size(), fill->second)});
    } catch (const Error& error) {
      if (error.code() != Code::kInvalid) throw;
      return {};
    }
  }
  return origins;
}

std::string RowChange(const Print& before, const Print& after,
                      const std::function<bool(Oid)>& all_in_log) {
  for (const auto& [leaf, file] : before.files) {
    const auto found = after.files.find(leaf);
    if (found == after.files.end()) return "a partition was detached or dropped";
    // TRUNCATE, VACUUM FULL and CLUSTER make a new file too, but leave the columns alone.
    if (found->second != file && after.column_versions != before.column_versions) {
      return "it was rewritten";
    }
  }
  for (const auto& [leaf, file] : after.files) {
    if (!before.files.contains(leaf) && !all_in_log(leaf)) return "a partition with rows was added";
  }
  for (const auto& [leaf, route] : before.routes) {
    if (after.routes.contains(leaf) && after.routes.at(leaf) != route) {
      return "it was rewritten or moved, and the publication does not list it by name";
    }
  }
  for (const auto& [member, membership] : after.memberships) {
    const auto found = before.memberships.find(member);
    const bool new_leaf = !before.files.contains(member) && member != after.id;
    if (found == before.memberships.end() ? !new_leaf || membership == 0
                                          : found->second != membership) {
      return "its place in the publication changed";
    }
  }
  const bool lost_column = std::ranges::any_of(
      before.columns, [&](const auto& entry) { return !after.columns.contains(entry.first); });
  for (const auto& [id, spelling] : before.spellings) {
    const auto found = after.spellings.find(id);
    // A type's entries go with the last column that has it.
    if (found == after.spellings.end() ? !lost_column : found->second != spelling) {
      return "an enum label or a composite type changed";
    }
  }
  return "";
}

}  // namespace

std::string Fingerprint(const CatalogImage& image, const Relation& relation) {
  const ClassRow& root = image.classes.at(relation.id);
  Print print{.id = relation.id, .last_number = root.last_number, .skipped = relation.skipped};
  for (size_t i = 0; i < relation.columns.size(); ++i) {
    const Attribute& attribute = relation.attributes[i];
    print.columns[attribute.number] = {relation.columns[i].name, attribute.type, attribute.modifier,
                                       attribute.type_name};
    image.types->AddSpellings(attribute.type, print.spellings);
  }
  for (const AttributeRow& attribute : root.attributes) {
    print.column_versions += attribute.row_version + ' ';
  }
  for (const Leaf& leaf : relation.leaves) {
    print.files[leaf.id] = leaf.file;
    const std::string& route = image.classes.at(leaf.id).route;
    if (!route.empty()) print.routes[leaf.id] = route;
  }
  for (const auto& [id, name] : relation.members) {
    print.memberships[id] = image.classes.at(id).membership;
  }
  return Dump(print);
}

Oid TableOf(const std::string& fingerprint) { return Parse(fingerprint).id; }

bool HasLeafOf(const std::string& fingerprint, const Relation& other) {
  const Print print = Parse(fingerprint);
  return std::ranges::any_of(other.leaves,
                             [&](auto& leaf) { return print.files.contains(leaf.id); });
}

Renames FindRenames(const std::string& before, const Relation& now) {
  if (before == now.fingerprint) return {};
  const Print old = Parse(before);
  if (old.id != now.id) return {};
  Renames renames;
  for (const Alias& alias : AliasesOf(old)) {
    const auto same = std::ranges::find(now.attributes, alias.number, &Attribute::number);
    if (same == now.attributes.end()) continue;
    const std::string& name = now.columns[same - now.attributes.begin()].name;
    if (name != alias.name) renames[name] = alias.name;
  }
  return renames;
}

TableInfoPtr WithPast(const std::string& before, const TableInfoPtr& now, Position position,
                      Position head) {
  if (before == now->fingerprint) return now;
  const Print old = Parse(before);
  Print print = Parse(now->fingerprint);
  if (old.id != print.id) return now;
  Past& past = print.past = old.past.until > position ? old.past : Past();
  if (AliasesOf(old) != AliasesOf(print)) {
    if (past.until == Position{}) past.last_number = old.last_number;
    past.until = head;
    for (const Alias& alias : AliasesOf(old)) {
      if (std::ranges::count(past.aliases, alias) == 0) past.aliases.push_back(alias);
    }
    for (const auto& [number, column] : print.columns) {
      if (number > old.last_number)
        past.fills[number] = FillOf(old, Relation::Of(*now), column.name);
    }
  }
  if (past.until == Position{}) return now;
  auto relation = std::make_shared<Relation>(Relation::Of(*now));
  relation->past = past;
  relation->fingerprint = Dump(print);
  return relation;
}

Drift CompareFingerprints(const std::string& before, const Relation& now,
                          const std::function<bool(Oid)>& all_in_log) {
  if (before == now.fingerprint) return {};
  const Print old = Parse(before);
  const Print print = Parse(now.fingerprint);
  if (old.id != print.id) return {Drift::Kind::kRows, "another table took its name"};
  const std::string columns = Summarize(old, print);
  if (const std::string rows = RowChange(old, print, all_in_log); !rows.empty()) {
    return {Drift::Kind::kRows, columns.empty() ? rows : columns + " and " + rows};
  }
  if (columns.empty()) return {};
  std::vector<Origin> origins = FindOrigins(old, print, now);
  const Drift::Kind kind = origins.empty() ? Drift::Kind::kRows : Drift::Kind::kColumns;
  return {kind, columns, std::move(origins)};
}

}  // namespace tarn::source::postgres
