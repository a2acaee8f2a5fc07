#include "catalog/metadata_files.h"

#include <set>
#include <tuple>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "catalog/metadata_name.h"
#include "codec/compression.h"

namespace tarn::catalog {
namespace {

// Counted as JSON. Parsed, it takes about three times as much.
constexpr size_t kMaxCachedBytes = size_t{48} << 20;

// A rough figure for JSON, to count a gzipped file by.
constexpr size_t kGzipRatio = 8;

MetadataName NameOf(std::string_view file) {
  return ParseMetadataName(file).value_or(MetadataName());
}

int64_t VersionOf(std::string_view file) { return NameOf(file).version.value_or(-1); }

size_t JsonBytes(std::string_view file, const std::string& bytes) {
  return bytes.size() * (NameOf(file).gzipped ? kGzipRatio : 1);
}

// A v1 table may lack a UUID, and a copy of a table has the same one.
std::string TableOf(const iceberg::Metadata& metadata) { return metadata.uuid + metadata.location; }

bool IsOlder(const iceberg::Metadata& left, const iceberg::Metadata& right) {
  return std::tuple(left.last_sequence_number, VersionOf(left.file), left.last_updated_ms) <
         std::tuple(right.last_sequence_number, VersionOf(right.file), right.last_updated_ms);
}

}  // namespace

iceberg::MetadataPtr MetadataFiles::Read(const std::string& file) {
  return NameOf(file).unique ? Read(env_.store, file, "") : Read(env_.store, env_.store.Stat(file));
}

iceberg::MetadataPtr MetadataFiles::Read(storage::ObjectStore& store,
                                         const storage::ObjectInfo& file) {
  if (file.etag.empty()) Forget(file.url);
  return Read(store, file.url, Format("{} {}", file.etag, file.size));
}

iceberg::MetadataPtr MetadataFiles::Read(storage::ObjectStore& store, const std::string& file,
                                         const std::string& stamp) {
  if (iceberg::MetadataPtr cached = Find(file, stamp)) return cached;
  const std::string bytes = store.Get(file);
  auto metadata = std::make_shared<iceberg::Metadata>(iceberg::ParseMetadata(bytes, file));
  Remember({.metadata = metadata, .bytes = JsonBytes(file, bytes), .stamp = stamp});
  return metadata;
}

std::string MetadataFiles::NextFile(const iceberg::Metadata& next, const iceberg::Metadata* base) {
  const int64_t version = base != nullptr ? VersionOf(base->file) + 1 : 0;
  return Format("{}/{:05}-{}{}", next.metadata_folder(), version, env_.random.Uuid(),
                MetadataSuffix(next));
}

void MetadataFiles::Write(const iceberg::MetadataPtr& metadata) {
  const std::string bytes = EncodeMetadata(*metadata);
  env_.store.Put(metadata->file, bytes);
  Remember({.metadata = metadata, .bytes = JsonBytes(metadata->file, bytes)});
}

void MetadataFiles::Forget(const std::string& file) {
  const std::scoped_lock lock(mutex_);
  Erase(file);
}

std::vector<std::string> MetadataFiles::Obsolete(const iceberg::Metadata& base,
                                                 const iceberg::Metadata& next) {
  const auto enabled = next.Property("write.metadata.delete-after-commit.enabled");
  if (!enabled || ToLower(*enabled) != "true") return {};
  std::set<std::string_view> files;
  for (const iceberg::MetadataLogEntry& entry : base.metadata_log) files.insert(entry.file);
  for (const iceberg::MetadataLogEntry& entry : next.metadata_log) files.erase(entry.file);
  return {files.begin(), files.end()};
}

iceberg::MetadataPtr MetadataFiles::Find(const std::string& file, const std::string& stamp) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_file_.find(file);
  if (found == by_file_.end() || found->second->stamp != stamp) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->metadata;
}

void MetadataFiles::Remember(Entry entry) {
  const std::scoped_lock lock(mutex_);
  Erase(entry.metadata->file);
  const std::string table = TableOf(*entry.metadata);
  if (const auto kept = file_by_table_.find(table); kept != file_by_table_.end()) {
    if (IsOlder(*entry.metadata, *by_file_.at(kept->second)->metadata)) return;
    Erase(kept->second);
  }
  file_by_table_[table] = entry.metadata->file;
  bytes_ += entry.bytes;
  entries_.push_front(std::move(entry));
  by_file_[entries_.front().metadata->file] = entries_.begin();
  while (bytes_ > kMaxCachedBytes && entries_.size() > 1) Erase(entries_.back().metadata->file);
}

void MetadataFiles::Erase(const std::string& file) {
  const auto node = by_file_.extract(file);
  if (node.empty()) return;
  file_by_table_.erase(TableOf(*node.mapped()->metadata));
  bytes_ -= node.mapped()->bytes;
  entries_.erase(node.mapped());
}

std::string MetadataSuffix(const iceberg::Metadata& metadata) {
  const auto codec = metadata.Property("write.metadata.compression-codec");
  return codec && ToLower(*codec) == "gzip" ? ".gz.metadata.json" : ".metadata.json";
}

std::string EncodeMetadata(const iceberg::Metadata& metadata) {
  std::string json = iceberg::ToJson(metadata);
  return NameOf(metadata.file).gzipped ? codec::Gzip(json) : std::move(json);
}

void Discard(storage::ObjectStore& store, const std::vector<std::string>& files) {
  try {
    ParallelFor(files.size(), kIoThreads, [&](size_t i) { store.Delete(files[i]); });
  } catch (const Error&) {
    return;  // The caller's outcome stands, whatever it was.
  }
}

}  // namespace tarn::catalog
