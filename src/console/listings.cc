#include "console/listings.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/parallel.h"
#include "catalog/catalog.h"
#include "console/limits.h"
#include "console/results.h"
#include "sql/system_tables.h"
#include "sql/transaction.h"

namespace tarn::console {
namespace {

using enum auth::Privilege;
using json::Json;

constexpr size_t kTablesAtOnce = 4;
// Each is short, and cheap to read. Others go through SQL.
constexpr auto kOfJobs =
    std::to_array<std::string_view>({"mirrors", "mirror_tables", "mirror_events", "queues",
                                     "dynamic_tables", "agents", "agent_sources"});

class Matching final : public JsonResult {
 public:
  Matching(std::string_view first, size_t& bytes_left)
      : JsonResult(kMaxRows, bytes_left), first_(first) {}

  void Row(std::span<const engine::Cell> cells) override {
    if (first_.empty() || cells.front() == first_) JsonResult::Row(cells);
  }

 private:
  std::string_view first_;
};

const char* NameOf(sql::Object::Kind kind) {
  if (kind == sql::Object::Kind::kTable) return "table";
  return kind == sql::Object::Kind::kView ? "view" : "link";
}

Json Summarise(const catalog::Lake& lake, const iceberg::TableName& name) {
  iceberg::MetadataPtr table;
  try {
    table = lake.catalog.Load(name);
  } catch (const Error& error) {
    if (error.code() == Code::kCancelled) throw;  // Any other shows on the table's own page.
  }
  const iceberg::Snapshot* snapshot = table ? table->current_snapshot() : nullptr;
  if (snapshot == nullptr) return {};
  const auto total = [&](const char* key) {
    const auto found = snapshot->summary.find(key);
    return found == snapshot->summary.end() ? Json() : Json(found->second);
  };
  return {{"committed_ms", snapshot->timestamp_ms},
          {"files", total("total-data-files")},
          {"bytes", total("total-files-size")}};
}

}  // namespace

Listings::Listings(const catalog::Lake& lake, engine::Engine& engine)
    : lake_(lake),
      engine_(engine),
      system_tables_(sql::SystemTables(lake, /*ask_sources=*/false)) {}

Json Listings::Readable(const auth::Access& access) const {
  Json names = Json::array();
  for (const engine::SystemTable& table : system_tables_) {
    if (access.May(kSelect, auth::kSystemSpace, table.name)) names.push_back(table.name);
  }
  return names;
}

Json Listings::Jobs(const auth::Access& access, const std::string& table,
                    const std::string& first) const {
  const auto found = std::ranges::find(system_tables_, table, &engine::SystemTable::name);
  if (found == system_tables_.end() || std::ranges::count(kOfJobs, table) == 0) {
    throw Error(Code::kInvalid, "give a system table that describes jobs, such as mirrors");
  }
  access.Need(kSelect, auth::kSystemSpace, table);
  size_t bytes_left = kMaxResultBytes;
  Matching result(first, bytes_left);
  engine::Session(engine_).Show(found->table, result);
  return result.Take();
}

Json Listings::Tables(const auth::Access& access) const {
  sql::Folders folders(lake_);
  sql::Transaction transaction(lake_, folders);
  Json tables = Json::array();
  for (const std::string& space : transaction.Namespaces()) {
    if (!access.SeesSpace(space)) continue;
    for (const auto& [kind, name] : transaction.List(space)) {
      if (!access.Sees(space, name.name)) continue;
      if (tables.size() == kMaxRows) return {{"tables", std::move(tables)}, {"truncated", true}};
      tables.push_back({{"space", space},
                        {"name", name.name},
                        {"kind", NameOf(kind)},
                        {"select", access.May(kSelect, space, name.name)},
                        {"alter", access.May(kAlter, space, name.name)}});
    }
  }
  return {{"tables", std::move(tables)}, {"truncated", false}};
}

Json Listings::Summaries(const auth::Access& access, const Json& names) const {
  if (!names.is_array() || names.size() > kMaxSummaries) {
    throw Error(Code::kInvalid, "give a list of at most {} tables", kMaxSummaries);
  }
  std::vector<Json> summaries(names.size());
  ParallelFor(names.size(), kTablesAtOnce, [&](size_t i) {
    const iceberg::TableName name{json::TextAt(names[i], "space"), json::TextAt(names[i], "name")};
    if (access.May(kSelect, name.space, name.name)) summaries[i] = Summarise(lake_, name);
  });
  return summaries;
}

}  // namespace tarn::console
