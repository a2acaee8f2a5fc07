#include <algorithm>

#include "auth/urls.h"
#include "base/http.h"
#include "base/text.h"
#include "catalog/backup.h"
#include "catalog/metadata_files.h"
#include "dynamic/registry.h"
#include "iceberg/json_text.h"
#include "maintenance/purge.h"
#include "mirror/owner.h"
#include "rest/commit_rights.h"
#include "rest/names.h"
#include "rest/places.h"
#include "rest/routes.h"
#include "sql/job_guard.h"
#include "sql/queues/definitions.h"
#include "storage/url.h"

namespace tarn::rest {
namespace {

using iceberg::Metadata;
using iceberg::MetadataPtr;

// Spark first looks for `app.logs.snapshots` as a table of the namespace `app.logs`, and takes only
// "not found" as a reason to look further.
void CheckSeen(const Call& call) {
  const auto& [space, table] = call.name;
  if (call.access.Sees(space, table)) return;
  const size_t dot = space.rfind('.');
  if (dot != std::string::npos && call.access.Sees(space.substr(0, dot), space.substr(dot + 1))) {
    RefuseAbsentTable(call.name);
  }
  call.access.NeedSome(space, table);
}

// Engines load a table to learn that they may create it, so its absence is told before any denial.
MetadataPtr LoadToRead(const Call& call) {
  CheckSeen(call);
  const auto& [space, name] = call.name;
  if (!call.access.May(Privilege::kSelect, space, name) && !HasTable(call.lake, call.name)) {
    RefuseAbsentTable(call.name);
  }
  call.access.Need(Privilege::kSelect, space, name);
  MetadataPtr table = LoadOrNull(call.lake, call.name);
  if (!table) RefuseAbsentTable(call.name);
  return table;
}

// A folder outside the location may hold other tables' files too, so it takes a grant of its own.
std::vector<Vendor::Folder> FoldersToVend(const Call& call, const TableName& name,
                                          const Metadata& table) {
  const auth::Access& access = call.access;
  const bool staged = table.file.empty();
  if (!staged && !access.May(Privilege::kSelect, name.space, name.name)) return {};
  const bool trusted = access.admin() || !Vendor::Serves(table.location);
  const bool writes =
      staged ||
      (MayWriteFiles(call, name, table) &&
       (trusted || Confine(call.lake, call.access.user(), name, table, call.service.stop)));
  std::vector<Vendor::Folder> folders;
  for (const std::string& url : FoldersOf(access, table)) {
    const std::string all = storage::AsFolder(url);
    if (url == table.location) {
      folders.push_back({url, writes, access.May(Privilege::kDrop, name.space, name.name)});
    } else if (!auth::IsWithin(url, table.location) &&
               access.MayReach(Privilege::kRead, all, true)) {
      folders.push_back({url, writes && access.MayReach(Privilege::kWrite, all, true)});
    }
  }
  return folders;
}

Json Credential(const Vendor::Folder& folder, const iceberg::Properties& config) {
  return {{"prefix", folder.url}, {"config", config}};
}

// Not every client says what it wants, so only one that asks for something else gets none.
bool WantsCredentials(const Request& request) {
  const std::string wanted = ValueOf(request.headers, "x-iceberg-access-delegation");
  return wanted.empty() || wanted.find("vended-credentials") != std::string::npos;
}

std::string CredentialsPath(TableName name) {
  std::ranges::replace(name.space, '.', '\x1F');
  return Format("v1/namespaces/{}/tables/{}/credentials", http::Encode(name.space),
                http::Encode(name.name));
}

// A table whose files are gone or damaged must still be droppable.
void CheckMayLetGo(const catalog::Lake& lake, const TableName& name) {
  if (!HasTable(lake, name)) RefuseAbsentTable(name);
  if (mirror::FindClaimants(lake, name).empty()) return;
  MetadataPtr table;
  try {
    table = lake.catalog.Load(name);
  } catch (const Error& error) {
    if (error.code() != Code::kCorrupt && error.code() != Code::kNotFound) throw;
  }
  sql::CheckNotMirrored(lake, name, table.get());
}

void AfterLettingGo(const catalog::Lake& lake, const TableName& name) {
  if (!dynamic::FindIds(lake, name).empty()) dynamic::Tidy(lake);
  catalog::TryBackUp(lake);
}

// A client that can write a table's manifests can make them name any file, hence the fence.
void Purge(const Call& call, const Metadata& table) {
  maintenance::CheckMayPurge(table, call.name);
  const catalog::Lake& lake = call.lake;
  const Fence fence(call, FoldersOf(call.access, table));
  const auto store = fence.Around(lake.env.store);
  const catalog::Lake fenced{
      {*store, lake.env.clock, lake.env.random, lake.env.memory, lake.env.threads},
      lake.catalog,
      lake.state,
      lake.vault,
      lake.folder,
      lake.warehouse,
      lake.shared};
  const maintenance::SomeFiles left = maintenance::Purge(fenced, table).own;
  if (left.count == 0) return;
  throw Error(Code::kUnavailable, "{} could not be deleted, such as {}; delete them by hand",
              left.count, left.first.front());
}

}  // namespace

Response ReplyTable(const Call& call, const TableName& name, const Metadata& table) {
  Vendor& vendor = call.service.vendor;
  iceberg::Properties config = vendor.Describe(table.location);
  Json credentials = Json::array();
  if (WantsCredentials(call.request)) {
    const std::vector<Vendor::Folder> folders = FoldersToVend(call, name, table);
    if (iceberg::Properties keys = vendor.Vend(call.access.user(), folders); !keys.empty()) {
      config.merge(keys);
      for (const Vendor::Folder& folder : folders)
        credentials.push_back(Credential(folder, config));
      config["client.refresh-credentials-endpoint"] = CredentialsPath(name);
    }
  }
  iceberg::JsonObject body;
  if (!table.file.empty()) body.Text("metadata-location", table.file);
  body.Json("metadata", iceberg::ToJson(table)).Json("config", json::Dump(config));
  if (!credentials.empty()) body.Json("storage-credentials", json::Dump(credentials));
  return {.body = body.Finish()};
}

Response LoadTable(const Call& call) { return ReplyTable(call, call.name, *LoadToRead(call)); }

Response FindTable(const Call& call) {
  CheckSeen(call);
  if (!HasTable(call.lake, call.name)) RefuseAbsentTable(call.name);
  return NoContent();
}

Response LoadCredentials(const Call& call) {
  std::vector<Vendor::Folder> folders;
  if (const auto staged = call.service.staged.Find(call.access.id(), call.name, "")) {
    call.access.Need(Privilege::kCreate, call.name.space, call.name.name);
    if (!staged->chosen) NeedToPlace(call);
    if (!HasTable(call.lake, call.name)) folders.push_back({staged->location, true});
  }
  if (folders.empty()) folders = FoldersToVend(call, call.name, *LoadToRead(call));
  const iceberg::Properties keys = call.service.vendor.Vend(call.access.user(), folders);
  // Iceberg Java takes only one here. It opens all of the folders.
  Json credentials = Json::array();
  if (!keys.empty()) credentials.push_back(Credential(folders.front(), keys));
  return Reply({{"storage-credentials", credentials}});
}

// Engines send one after each scan and commit. Nothing here has a use for it.
Response TakeReport(const Call& call) {
  call.access.NeedSome(call.name.space, call.name.name);
  ReadObject(call);
  if (!HasTable(call.lake, call.name)) RefuseAbsentTable(call.name);
  return NoContent();
}

Response RenameTable(const Call& call) {
  const Json body = ReadObject(call);
  const TableName from = ReadIdentifier(body, "source");
  const TableName to = ReadIdentifier(body, "destination");
  call.access.Need(Privilege::kSelect, from.space, from.name);
  call.access.Need(Privilege::kDrop, from.space, from.name);
  call.access.Need(Privilege::kCreate, to.space, to.name);
  CheckMayLetGo(call.lake, from);
  for (const auto& [name, view] : sql::ListFeeds(call.lake.state.definitions().Read())) {
    if (view.feed->target != from) continue;
    throw Error(Code::kInvalid, "the materialized view {} names {}; drop that view first",
                iceberg::ToString(name), iceberg::ToString(from));
  }
  CheckNewTable(call.lake, to);
  try {
    call.lake.catalog.RenameTable(from, to);
  } catch (const Error& error) {
    if (error.code() == Code::kNotFound) RefuseAbsentTable(from);
    throw;
  }
  AfterLettingGo(call.lake, from);
  return NoContent();
}

Response DropTable(const Call& call) {
  const catalog::Lake& lake = call.lake;
  call.access.Need(Privilege::kDrop, call.name.space, call.name.name);
  const std::string purge = ToLower(ValueOf(call.request.query, "purgeRequested"));
  if (!purge.empty() && purge != "true" && purge != "false") {
    throw Error(Code::kInvalid, "purgeRequested must be true or false");
  }
  CheckMayLetGo(lake, call.name);
  const MetadataPtr last = purge == "true" ? lake.catalog.Load(call.name) : nullptr;
  if (last) maintenance::CheckMayPurge(*last, call.name);
  const std::optional<std::string> file = lake.catalog.DropTable(call.name);
  if (!file) RefuseAbsentTable(call.name);
  AfterLettingGo(lake, call.name);
  if (!last) return NoContent();
  try {
    Purge(call, *file == last->file ? *last : *catalog::MetadataFiles(lake.env).Read(*file));
  } catch (const Error& error) {
    // Not 503, which clients answer by dropping the name again.
    throw Refusal(500, "InternalServerError",
                  Format("{} is dropped, but files of it remain in {}: {}",
                         iceberg::ToString(call.name), last->location, error.what()));
  }
  return NoContent();
}

}  // namespace tarn::rest
