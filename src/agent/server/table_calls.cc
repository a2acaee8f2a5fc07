#include <map>
#include <set>

#include "agent/server/calls.h"
#include "agent/server/commit_review.h"
#include "base/error.h"
#include "catalog/catalog.h"
#include "catalog/location.h"
#include "iceberg/confinement.h"
#include "iceberg/rest_parser.h"
#include "mirror/records.h"

namespace tarn::agent {
namespace {

using iceberg::MetadataPtr;

std::string PlaceKey(const TableName& name) { return kPlacePrefix + json::Dump(ToJson(name)); }

// Of another's table the agent learns only which mirror writes it. A version that it says it has is
// not sent again.
void AddTable(Run& run, const MetadataPtr& table, const std::string& known_file, Message& reply) {
  Json& head = reply.head["tables"].emplace_back();
  if (!table) return;
  const bool owned = run.estate().Owns(*table);
  if (!owned || !table->Property(iceberg::kConfinedProperty)) {
    head["foreign"] = owned ? "" : table->Property(mirror::kOwnerProperty).value_or("");
    return;
  }
  head["file"] = table->file;
  if (!known_file.empty() && table->file == known_file) return;
  const std::string text = iceberg::ToJson(*table);
  head["bytes"] = text.size();
  reply.bytes += text;
}

std::vector<TableName> NamesOf(const Message& request) {
  std::vector<TableName> names;
  for (const Json& table : request.At("tables")) names.push_back(ToTableName(table));
  if (std::set(names.begin(), names.end()).size() == names.size()) return names;
  throw Error(Code::kInvalid, "a call names one table twice");
}

Message Load(Run& run, const Message& request) {
  const std::vector<TableName> names = NamesOf(request);
  const std::vector<MetadataPtr> tables = run.lake().catalog.LoadAll(names);
  Message reply;
  for (size_t i = 0; const Json& asked : request.At("tables")) {
    AddTable(run, run.estate().Observe(names[i], tables[i]), json::TextAt(asked, "known"), reply);
    ++i;
  }
  return reply;
}

// How a DataLakeCatalog database treats a name.
Message Describe(Run& run, const Message& request) {
  catalog::Catalog& catalog = run.lake().catalog;
  const TableName name = ToTableName(request.At("table"));
  const std::string aspect = request.Text("aspect");
  if (aspect == "spelling") return {ToJson(catalog.Spell(name))};
  if (aspect == "group") return {{{"group", catalog.CommitGroup(name, request.At("new") == true)}}};
  const std::optional<catalog::OtherTable> other = catalog.CurrentView()->FindOther(name);
  return {{{"other", other ? other->description : ""}}};
}

// The server chooses every location, and stores it, since a copy outlasts a run.
Message Place(Run& run, const Message& request) {
  const catalog::Lake& lake = run.lake();
  const TableName name = ToTableName(request.At("table"));
  try {
    run.estate().NeedUsable(name);
  } catch (const Error& error) {
    if (error.code() != Code::kDenied) throw;
    throw Error(Code::kExists, "{}", error.what());  // That fails this table alone.
  }
  const std::string warehouse = run.estate().ReadTerms()->definition.warehouse;
  iceberg::TableCommit create =
      iceberg::ParseCreateRequest(json::ParseOrNull(request.bytes), lake.env.random);
  create.updates.emplace_back(
      iceberg::SetLocation{catalog::NewTableLocation(warehouse, name, lake.env.random)});
  iceberg::Metadata draft = iceberg::Apply(create, nullptr, 0);
  if (warehouse.empty()) draft.location.clear();
  // A copy that resumes has its files there.
  if (const std::string asked = request.Text("location"); run.estate().IsReserved(name, asked)) {
    draft.location = asked;
  }
  draft.properties = {{mirror::kOwnerProperty, run.job().name}};
  run.Check();
  const catalog::Site site = lake.catalog.Place(name, draft);
  if (!site.empty_table) {
    run.lease().Write({{PlaceKey(name), site.location}});
    run.estate().Reserve(name, site.location);
  }
  return {{{"location", site.location}, {"created", site.empty_table != nullptr}}};
}

Message Announce(Run& run, const std::vector<TableName>& names,
                 const std::vector<MetadataPtr>& bases, const catalog::CommitResult& result) {
  Message reply{{{"outcome", "won"}}};
  std::map<std::string, std::optional<std::string>> used;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!bases[i]) used[PlaceKey(names[i])] = std::nullopt;
    AddTable(run, run.estate().Observe(names[i], result.tables[i]), "", reply);
  }
  if (!used.empty()) run.lease().Write(used);
  return reply;
}

Message Unknown(const catalog::CommitResult& result) {
  return {{{"outcome", "unknown"},
           {"cause", result.cause},
           {"offered_files", result.offered_files},
           {"offered_uuid", result.offered_uuid}}};
}

// One attempt. The commit loop is the agent's.
Message Commit(Run& run, const Message& request) {
  const catalog::Lake& lake = run.lake();
  const std::vector<TableName> names = NamesOf(request);
  if (names.empty()) throw Error(Code::kInvalid, "a commit needs a table");
  const std::vector<MetadataPtr> bases = lake.catalog.LoadAll(names);
  std::vector<iceberg::TableCommit> commits;
  for (const Json& table : request.At("tables")) {
    const size_t i = commits.size();
    iceberg::TableCommit asked =
        iceberg::ParseCommitRequest(json::ParseOrNull(json::TextAt(table, "commit")));
    asked.table = names[i];
    try {
      commits.push_back(Review(run.estate(), asked, bases[i].get(), lake.env));
    } catch (const Error& error) {
      if (error.code() != Code::kConflict) throw;
      return {{{"outcome", "lost"}}};
    }
  }
  const catalog::CommitResult result = lake.catalog.Commit(commits, [&] { run.Check(); });
  if (result.outcome == catalog::Outcome::kLost) return {{{"outcome", "lost"}}};
  if (result.outcome == catalog::Outcome::kUnknown) return Unknown(result);
  try {
    return Announce(run, names, bases, result);
  } catch (const Error& error) {
    return Unknown({.cause = error.what(), .offered_files = {result.tables.front()->file}});
  }
}

Message Rename(Run& run, const Message& request) {
  catalog::Catalog& catalog = run.lake().catalog;
  const TableName from = ToTableName(request.At("from"));
  const TableName to = ToTableName(request.At("to"));
  run.estate().NeedOwn(from, catalog.Load(from).get());
  run.estate().NeedUsable(to);
  run.Check();
  catalog.CreateNamespace(to.space);
  catalog.RenameTable(from, to);
  run.estate().Observe(from, nullptr);
  run.estate().Observe(to, catalog.Load(to));
  return {};
}

// Only the second name that a broken renaming left to a table.
Message DropAlias(Run& run, const Message& request) {
  catalog::Catalog& catalog = run.lake().catalog;
  const TableName name = ToTableName(request.At("table"));
  const MetadataPtr table = catalog.Load(name);
  run.estate().NeedOwn(name, table.get());
  for (const TableName& other : run.estate().Tables()) {
    const MetadataPtr twin = other == name ? nullptr : catalog.Load(other);
    if (!twin || twin->file != table->file) continue;
    run.Check();
    catalog.DropTable(name);
    run.estate().Observe(name, nullptr);
    run.estate().Observe(other, twin);
    return {{{"file", table->file}}};
  }
  throw Error(Code::kDenied, "an agent cannot drop {}", iceberg::ToString(name));
}

}  // namespace

Call FindTableCall(std::string_view name) {
  static const std::map<std::string_view, Call> calls = {
      {"load", Load},     {"describe", Describe}, {"place", Place},
      {"commit", Commit}, {"rename", Rename},     {"drop-alias", DropAlias},
  };
  return calls.contains(name) ? calls.at(name) : nullptr;
}

}  // namespace tarn::agent
