#include "sql/folders.h"

#include "base/error.h"
#include "catalog/table_folder.h"
#include "sql/stored.h"

namespace tarn::sql {
namespace {

constexpr size_t kMaxKept = 32;

template <typename Map, typename Key>
void MakeRoomFor(const Key& key, Map& kept) {
  if (kept.size() >= kMaxKept && !kept.contains(key)) kept.erase(kept.begin());
}

}  // namespace

Values Folders::CollectionOf(const Address& address, const state::DefinitionMap& all) {
  if (address.collection.empty()) return {};
  const auto found = all.find({kCollectionKind, "", address.collection});
  if (found == all.end()) {
    throw Error(Code::kNotFound, "there is no named collection {}; create it", address.collection);
  }
  return SecretsOf(found->second);
}

Folder Folders::Reach(const Address& address, const state::DefinitionMap& all) {
  const Target target = CombineForTable(CollectionOf(address, all), address.values);
  const storage::Env& env = lake_.env;
  const storage::Place place = storage::Reach(env, target.location, target.access);
  Folder folder{.url = place.url,
                .store = place.store,
                .env = {place.store ? *place.store : env.store, env.clock, env.random, env.memory,
                        env.threads}};
  const std::scoped_lock lock(mutex_);
  folder.cache = ReachedBy(folder).cache;
  return folder;
}

Address Folders::AddressOf(const state::Definition& link) {
  Address address = DecodeLink(link).address;
  for (const auto& [key, value] : SecretsOf(link)) address.values[key] = value;
  return address;
}

std::shared_ptr<catalog::Catalog> Folders::CatalogOf(const Folder& folder,
                                                     const catalog::TableName& name) {
  if (!folder.cache) return catalog::OpenFolderCatalog(folder.env, name, folder.url);
  const std::scoped_lock lock(mutex_);
  auto& catalogs = ReachedBy(folder).catalogs;
  const std::pair key(folder.url, name);
  MakeRoomFor(key, catalogs);
  std::shared_ptr<catalog::Catalog>& kept = catalogs[key];
  if (!kept) kept = catalog::OpenFolderCatalog(folder.env, name, folder.url);
  return kept;
}

Values Folders::SecretsOf(const state::Definition& definition) {
  const std::scoped_lock lock(mutex_);
  MakeRoomFor(definition.secret, unsealed_);
  if (!unsealed_.contains(definition.secret)) {
    unsealed_.emplace(definition.secret, Unseal(lake_.vault, definition));
  }
  return unsealed_.at(definition.secret);
}

// Two endpoints may have different objects at one URL, so stores share nothing.
Folders::Reached& Folders::ReachedBy(const Folder& folder) {
  MakeRoomFor(folder.store.get(), stores_);
  Reached& reached = stores_[folder.store.get()];
  if (!reached.cache) {
    reached.store = folder.store;
    reached.cache = std::make_shared<catalog::MetadataFiles>(folder.env);
  }
  return reached;
}

}  // namespace tarn::sql
