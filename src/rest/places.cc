#include "rest/places.h"

#include <algorithm>
#include <set>
#include <utility>

#include "auth/urls.h"
#include "base/error.h"
#include "base/log.h"
#include "catalog/backup.h"
#include "catalog/commit.h"
#include "iceberg/confinement.h"
#include "iceberg/definition_change.h"
#include "iceberg/manifest_reader.h"
#include "storage/forwarding_store.h"
#include "storage/location.h"
#include "storage/url.h"

namespace tarn::rest {
namespace {

class FencedStore final : public storage::ForwardingStore {
 public:
  FencedStore(const Fence& fence, ObjectStore& store) : fence_(fence), store_(store) {}

 private:
  ObjectStore& For(const std::string& url) override {
    fence_.Check(url);
    return store_;
  }

  const Fence& fence_;
  ObjectStore& store_;
};

}  // namespace

std::string ReadLocation(const std::string& given) {
  storage::ParseUrl(given);  // It refuses a relative path.
  return storage::NormalizeLocation(given);
}

void NeedToPlace(const Call& call) {
  call.access.NeedAdmin("choose where a table of the catalog lies");
}

std::vector<std::string> FoldersOf(const auth::Access& access, const iceberg::Metadata& table) {
  std::vector<std::string> folders = iceberg::FoldersOf(table);
  if (!table.file.empty() && access.MayReach(Privilege::kWrite, table.file)) {
    std::erase_if(folders, [&](const std::string& folder) {
      return !access.MayReach(Privilege::kWrite, storage::AsFolder(folder), true);
    });
  }
  return folders;
}

bool Confine(const catalog::Lake& lake, const std::string& writer, const TableName& name,
             const iceberg::Metadata& table, const std::stop_token& stop) try {
  if (table.Property(iceberg::kConfinedProperty)) return true;
  const iceberg::Properties mark = {{iceberg::kConfinedProperty, table.location}};
  iceberg::Metadata marked = table;
  marked.properties.insert(mark.begin(), mark.end());
  const storage::Env& env = lake.env;
  const iceberg::ManifestReader reader(env.store, marked);
  std::set<std::string> seen;
  for (const auto& snapshot : marked.snapshots) {
    for (const iceberg::ManifestFile& manifest : reader.AllManifests(snapshot.get())) {
      if (seen.insert(manifest.path).second)
        reader.Read(manifest, {}, [](iceberg::ManifestEntry&& /*entry*/) {});
    }
  }
  const auto change =
      iceberg::AlterTable(env, name, {iceberg::ChangeProperties{.set = mark}}, table);
  catalog::Commit(env, lake.catalog, {change.get()}, {.stop = stop});
  catalog::TryBackUp(lake);
  return true;
} catch (const Error& error) {
  if (error.code() == Code::kConflict) {  // Another request may have come first.
    const iceberg::MetadataPtr now = lake.catalog.Load(name);
    if (now && now->uuid == table.uuid && now->Property(iceberg::kConfinedProperty)) return true;
  }
  if (error.code() != Code::kDenied && error.code() != Code::kCorrupt) throw;
  log::Warning(Format("{} gets no credentials to write {}: {}", writer, iceberg::ToString(name),
                      error.what()));
  return false;
}

Fence::Fence(const Call& call, std::vector<std::string> folders)
    : call_(call), folders_(std::move(folders)) {}

bool Fence::Holds(const std::string& url) const {
  const auto within = [&](const std::string& folder) { return auth::IsWithin(url, folder); };
  return call_.access.admin() || std::ranges::any_of(folders_, within);
}

void Fence::Check(const std::string& url) const {
  if (Holds(url)) return;
  throw Error(Code::kDenied, "{} is outside the table's folders; keep its files in them", url);
}

std::unique_ptr<storage::ObjectStore> Fence::Around(storage::ObjectStore& store) const {
  return std::make_unique<FencedStore>(*this, store);
}

}  // namespace tarn::rest
