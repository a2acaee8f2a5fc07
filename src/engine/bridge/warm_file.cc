#include "engine/bridge/warm_file.h"

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "storage/disk_cache.h"
#include "storage/file_store.h"

namespace tarn::engine {
namespace {

using storage::DiskCache;

constexpr int64_t kMinWarmBytes = 1 << 20;

// A name with a UUID in it never stands for other bytes, so those may be kept across runs.
bool HasUniqueName(std::string_view url) {
  constexpr std::string_view kForm = "00000000-0000-0000-0000-000000000000";
  const auto fits = [](char c, char wanted) {
    return wanted == '-' ? c == '-' : std::isxdigit(static_cast<unsigned char>(c)) != 0;
  };
  return !std::ranges::search(url.substr(url.rfind('/') + 1), kForm, fits).empty();
}

// Notes that `columns` are read, and says whether all were before.
bool WereRead(DiskCache& cache, const std::string& file_key, const table::Schema& columns) {
  const std::string key = "columns of " + file_key;
  std::string read = cache.Get(key).value_or(" ");
  const size_t before = read.size();
  for (const table::Field& field : columns.fields) {
    const std::string id = Format(" {} ", static_cast<int32_t>(field.id));
    if (read.find(id) == std::string::npos) read += id.substr(1);
  }
  if (read.size() > before) cache.Put(key, read);
  return read.size() == before;
}

// Asking for its origin checks that the user may read it.
std::string LocalKey(storage::ObjectStore& store, const table::DataFile& file) {
  if (auto* files = dynamic_cast<storage::FileStore*>(&store)) files->Origin(file.path);
  const storage::ObjectInfo now = store.Stat(file.path);
  return now.size == file.size_bytes ? Format("{} {}", now.etag, file.path) : "";
}

}  // namespace

std::string CacheKey(storage::ObjectStore& store, const table::DataFile& file) {
  auto* files = dynamic_cast<storage::FileStore*>(&store);
  if (files == nullptr || file.size_bytes <= 0 || !HasUniqueName(file.path)) return "";
  const std::string origin = files->Origin(file.path);
  return origin.empty() ? "" : Format("table {} {}", origin, file.path);
}

std::unique_ptr<codec::ExpandedParquet> OpenWarm(const FileRequest& request) {
  storage::ObjectStore& store = request.scan.env.store;
  const table::DataFile& file = request.task.file;
  const bool local =
      file.path.starts_with("file:") || (file.path.starts_with('/') && !request.scan.own_store);
  DiskCache* cache = local ? request.scan.page_cache : request.scan.disk_cache;
  if (cache == nullptr || request.plain || file.size_bytes < kMinWarmBytes) return nullptr;
  const std::string key = local ? LocalKey(store, file) : CacheKey(store, file);
  if (key.empty() || !WereRead(*cache, key, ProjectionOf(request))) return nullptr;
  const auto original = [local, cache, key, &store, &file](int64_t offset, std::span<char> into) {
    const auto fetch = [&](int64_t from, std::span<char> to) { store.ReadAt(file.path, from, to); };
    local ? fetch(offset, into) : cache->Read(key, file.size_bytes, offset, into, fetch);
  };
  const auto keep = [cache, key, &file](int64_t start, int64_t size, int64_t offset,
                                        std::span<char> into, const DiskCache::Fetch& make) {
    try {
      cache->Read(Format("chunk at {} of {} {}", start, key, file.size_bytes), size, offset, into,
                  make, DiskCache::Room::kSpare);
    } catch (const Error& error) {
      if (error.code() != Code::kCorrupt) throw;
      throw Error(Code::kCorrupt, "cannot read {}: {}", file.path, error.what());
    }
  };
  return codec::ExpandedParquet::Open(file.size_bytes, original, keep);
}

}  // namespace tarn::engine
