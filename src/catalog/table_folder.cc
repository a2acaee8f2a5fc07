#include "catalog/table_folder.h"

#include "base/error.h"
#include "catalog/folder_listing.h"
#include "catalog/location.h"
#include "iceberg/paths.h"
#include "storage/url.h"

namespace tarn::catalog {
namespace {

constexpr int kMaxAttempts = 10;

iceberg::MetadataPtr ReadFile(storage::ObjectStore& store, const std::string& url,
                              MetadataFiles* cache) {
  try {
    if (cache != nullptr) return cache->Read(store, store.Stat(url));
    return std::make_shared<iceberg::Metadata>(iceberg::ParseMetadata(store.Get(url), url));
  } catch (const Error& error) {
    if (error.code() != Code::kNotFound) throw;
    return nullptr;
  }
}

// Other writers may delete a file between the listing and the reading.
iceberg::MetadataPtr ReadFolder(storage::ObjectStore& store, const std::string& folder,
                                MetadataFiles* cache) {
  for (int attempt = 1;; ++attempt) {
    try {
      return FolderListing(store, folder, cache).Current();
    } catch (const Error& error) {
      if (error.code() != Code::kNotFound || attempt == kMaxAttempts) throw;
    }
  }
}

}  // namespace

bool IsFolderInBucket(const std::string& location, const std::string& url) {
  const storage::Url place = storage::ParseUrl(url);
  return place.kind == storage::Url::Kind::kS3 &&
         storage::AsFolder(location) == storage::AsFolder("/" + place.key);
}

std::optional<FoundTable> FindTable(const storage::Env& env, const std::string& url,
                                    MetadataFiles* cache) {
  const std::string path(iceberg::TrimSlashes(url));
  iceberg::MetadataPtr metadata;
  if (NamesMetadataFile(path)) {
    metadata = ReadFile(env.store, path, cache);
  } else {
    metadata = ReadFolder(env.store, path + "/metadata", cache);
  }
  if (metadata == nullptr) return std::nullopt;
  return FoundTable{.metadata = metadata, .moved_to = MovedTo(*metadata)};
}

}  // namespace tarn::catalog
