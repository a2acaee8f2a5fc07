#include "rest/names.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "catalog/stored_databases.h"
#include "engine/names.h"
#include "iceberg/json_text.h"
#include "iceberg/rest_json.h"
#include "sql/new_name.h"

namespace tarn::rest {
namespace {

constexpr size_t kMaxNameCharacters = 255;  // The width of the catalog's columns.
constexpr char kLevelSeparator = '\x1F';

std::string TopOf(const std::string& space) { return ToLower(iceberg::LevelsOf(space).front()); }

void CheckNotSystem(const std::string& space) {
  if (!IsReservedSpace(space)) return;
  throw Error(Code::kInvalid, "the namespace {} is reserved; choose another", TopOf(space));
}

}  // namespace

std::string CheckedName(const std::string& name) {
  const auto control = [](unsigned char c) { return c < ' ' || c == 0x7F; };
  if (name.empty() || CountCharacters(name) > kMaxNameCharacters ||
      std::ranges::any_of(name, control)) {
    throw Error(Code::kInvalid, "a name has 1 to {} characters, and no control character",
                kMaxNameCharacters);
  }
  iceberg::JsonString(name);  // It refuses what is not UTF-8.
  return name;
}

std::string JoinLevels(const std::vector<std::string>& levels) {
  std::string space;
  for (const std::string& level : levels) space += (space.empty() ? "" : ".") + CheckedName(level);
  if (std::ranges::count(iceberg::LevelsOf(CheckedName(space)), "") > 0) {
    throw Error(Code::kInvalid, "the namespace {} has a level with no name", space);
  }
  return space;
}

std::string ParseSpace(const std::string& text) {
  std::vector<std::string> levels;
  for (const auto level : std::views::split(text, kLevelSeparator)) {
    levels.emplace_back(level.begin(), level.end());
  }
  return JoinLevels(levels);
}

TableName ReadIdentifier(const Json& object, const char* key) {
  const Json& identifier = json::At(object, key);
  if (!identifier.is_object()) throw Error(Code::kInvalid, "\"{}\" must name a table", key);
  return {JoinLevels(ReadTexts(identifier, "namespace")),
          CheckedName(ReadText(identifier, "name"))};
}

std::set<std::string> StoredSpaces(const catalog::Lake& lake) {
  const state::DefinitionMap all = lake.state.definitions().Read();
  const std::vector<std::string> listed = lake.catalog.ListNamespaces();
  std::set<std::string> spaces(listed.begin(), listed.end());
  spaces.emplace(engine::kDefaultNamespace);
  for (const auto& [key, definition] : all) {
    if (key.kind == sql::kViewKind || key.kind == sql::kLinkKind) spaces.insert(key.space);
  }
  std::erase_if(spaces, [&](const std::string& space) {
    return catalog::DatabaseOf(all, space).has_value();
  });
  return spaces;
}

std::set<std::string> WithParents(const std::set<std::string>& spaces) {
  std::set<std::string> all = spaces;
  for (const std::string& space : spaces) {
    for (size_t dot = space.find('.', 1); dot != std::string::npos;
         dot = space.find('.', dot + 1)) {
      all.insert(space.substr(0, dot));
    }
  }
  return all;
}

void RefuseAbsentSpace(const std::string& space) {
  throw Refusal(404, "NoSuchNamespaceException", Format("there is no namespace {}", space));
}

void RefuseAbsentTable(const TableName& name) {
  throw Refusal(404, "NoSuchTableException",
                Format("there is no table {}", iceberg::ToString(name)));
}

bool IsReservedSpace(const std::string& space) {
  const std::string top = TopOf(space);
  return top == auth::kSystemSpace || top == "pg_catalog" || top == "information_schema";
}

bool IsOwnSpace(const catalog::Lake& lake, const std::string& space) {
  return !catalog::DatabaseOf(lake.state.definitions().Read(), space);
}

void CheckSpaceExists(const catalog::Lake& lake, const std::string& space) {
  if (!WithParents(StoredSpaces(lake)).contains(space)) RefuseAbsentSpace(space);
}

bool HasTable(const catalog::Lake& lake, const TableName& name) {
  return IsOwnSpace(lake, name.space) &&
         std::ranges::binary_search(lake.catalog.ListTables(name.space), name.name);
}

iceberg::MetadataPtr LoadOrNull(const catalog::Lake& lake, const TableName& name) {
  return IsOwnSpace(lake, name.space) ? lake.catalog.Load(name) : nullptr;
}

void CheckNewSpace(const catalog::Lake& lake, const std::string& space) {
  CheckNotSystem(space);
  if (!IsOwnSpace(lake, space)) {
    throw Error(Code::kInvalid, "{} belongs to another catalog; choose another name", space);
  }
  const std::set<std::string> stored = StoredSpaces(lake);
  if (stored.contains(space)) throw Error(Code::kExists, "the namespace {} exists already", space);
  const std::set<std::string> all = WithParents(stored);
  for (const std::string& level : WithParents({space})) {
    if (all.contains(level)) continue;
    for (const std::string& taken : all) {
      if (ToLower(taken) != ToLower(level)) continue;
      throw Error(Code::kExists, "the namespace {} exists already", taken);
    }
  }
}

void CheckNewTable(const catalog::Lake& lake, const TableName& name) {
  CheckNotSystem(name.space);
  CheckSpaceExists(lake, name.space);
  sql::CheckFree(lake, lake.state.definitions().Read(), name);
}

}  // namespace tarn::rest
