#include "iceberg/manifest_reader.h"

#include <algorithm>

#include "base/error.h"
#include "base/parallel.h"
#include "codec/avro_file.h"
#include "iceberg/checksum.h"
#include "iceberg/confinement.h"
#include "iceberg/manifest_cache.h"
#include "iceberg/manifest_list.h"
#include "iceberg/paths.h"

namespace tarn::iceberg {
namespace {

void NamingFile(const std::string& path, const std::function<void()>& decode) {
  try {
    decode();
  } catch (const Error& error) {
    if (error.code() != Code::kCorrupt && error.code() != Code::kUnsupported) throw;
    throw Error(error.code(), "cannot read {}: {}", path, error.what());
  }
}

size_t SizeInMemory(const std::vector<ManifestFile>& manifests) {
  size_t size_bytes = manifests.capacity() * sizeof(ManifestFile);
  for (const ManifestFile& manifest : manifests) {
    size_bytes += manifest.path.size();
    if (!manifest.partitions) continue;
    for (const FieldSummary& summary : *manifest.partitions) {
      size_bytes += sizeof summary + (summary.lower ? summary.lower->size() : 0) +
                    (summary.upper ? summary.upper->size() : 0);
    }
  }
  return size_bytes;
}

}  // namespace

ManifestReader::ManifestReader(storage::ObjectStore& store, const Metadata& metadata,
                               std::optional<std::string> moved_to, ManifestCache* cache)
    : store_(store), metadata_(metadata), moved_to_(std::move(moved_to)), cache_(cache) {}

std::string ManifestReader::Locate(const std::string& path) const {
  return moved_to_ ? Relocate(path, metadata_.location, *moved_to_) : path;
}

// A path alone may name another file in another store, or in a table that was made again.
std::string ManifestReader::CacheKey(std::string_view kind, const std::string& path,
                                     SnapshotId added_by) const {
  return Format("{} {} {} {} {}", kind, static_cast<const void*>(&store_), metadata_.uuid,
                static_cast<int64_t>(added_by), Locate(path));
}

std::vector<ManifestFile> ManifestReader::AllManifests(const Snapshot* snapshot) const {
  if (snapshot == nullptr) return {};
  if (snapshot->manifest_list.empty()) {
    std::vector<ManifestFile> manifests(snapshot->manifests.size());
    ParallelFor(manifests.size(), kIoThreads,
                [&](size_t i) { manifests[i] = Describe(snapshot->manifests[i], snapshot->id); });
    return manifests;
  }
  if (cache_ == nullptr) return ReadList(*snapshot);
  std::string key = CacheKey("list", snapshot->manifest_list, snapshot->id);
  auto manifests = cache_->Find<std::vector<ManifestFile>>(key);
  if (!manifests) {
    manifests = std::make_shared<std::vector<ManifestFile>>(ReadList(*snapshot));
    cache_->Put(std::move(key), manifests, SizeInMemory(*manifests));
  }
  return *manifests;
}

std::vector<ManifestFile> ManifestReader::LiveManifests(const Snapshot* snapshot) const {
  std::vector<ManifestFile> manifests = AllManifests(snapshot);
  std::erase_if(manifests, [](const ManifestFile& file) { return !file.may_have_live_files(); });
  return manifests;
}

void ManifestReader::Read(const ManifestFile& manifest, const EntryFilter& filter,
                          const EntryVisitor& visit, size_t threads) const {
  Decode(Fetch(manifest), manifest, filter, visit, threads);
}

std::vector<std::vector<ManifestEntry>> ManifestReader::Collect(
    std::span<const ManifestFile> manifests, const EntryFilter& filter) const {
  std::vector<std::vector<ManifestEntry>> entries(manifests.size());
  ParallelFor(manifests.size(), kIoThreads, [&](size_t i) {
    Read(manifests[i], filter,
         [&](ManifestEntry&& entry) { entries[i].push_back(std::move(entry)); });
  });
  return entries;
}

void ManifestReader::ReadLive(std::span<const ManifestFile> manifests,
                              const EntryVisitor& visit) const {
  while (!manifests.empty()) {
    std::vector<Bytes> bytes(std::min(manifests.size(), kIoThreads));
    ParallelFor(bytes.size(), kIoThreads, [&](size_t i) { bytes[i] = Fetch(manifests[i]); });
    for (size_t i = 0; i < bytes.size(); ++i) {
      Decode(bytes[i], manifests[i], {.only_live = true}, visit);
    }
    manifests = manifests.subspan(bytes.size());
  }
}

std::vector<ManifestFile> ManifestReader::ReadList(const Snapshot& snapshot) const {
  const std::string url = Locate(snapshot.manifest_list);
  const std::string bytes = store_.Get(url);
  std::vector<ManifestFile> manifests;
  NamingFile(url, [&] {
    VerifyChecksum(bytes);
    manifests = DecodeManifestList(bytes, snapshot.summary);
  });
  const Confinement confinement(metadata_);
  for (const ManifestFile& manifest : manifests) confinement.Check(manifest.path);
  return manifests;
}

// With no manifest list, only the manifest's own header tells its spec.
ManifestFile ManifestReader::Describe(const std::string& path, SnapshotId snapshot_id) const {
  const std::string url = Locate(path);
  const std::string bytes = store_.Get(url);
  ManifestFile manifest{
      .path = path, .size_bytes = std::ssize(bytes), .added_snapshot_id = snapshot_id};
  NamingFile(url, [&] {
    const auto spec_id = FindInteger(codec::AvroReader(bytes).header(), "partition-spec-id");
    if (!std::in_range<int32_t>(spec_id.value_or(0))) {
      throw Error(Code::kCorrupt, "its partition-spec-id does not fit in 32 bits");
    }
    manifest.spec_id = static_cast<int32_t>(spec_id.value_or(0));
  });
  return manifest;
}

ManifestReader::Bytes ManifestReader::Fetch(const ManifestFile& manifest) const {
  if (cache_ != nullptr) {
    const std::string key = CacheKey("manifest", manifest.path, manifest.added_snapshot_id);
    if (Bytes bytes = cache_->Find<std::string>(key)) return bytes;
  }
  const std::string url = Locate(manifest.path);
  Bytes bytes = std::make_shared<std::string>(store_.Get(url));
  NamingFile(url, [&] { VerifyChecksum(*bytes); });
  return bytes;
}

// The stored form is what is cached: entries take many times the room, and a scan decodes few.
// A damaged file is not kept, so that it can be mended.
void ManifestReader::Decode(const Bytes& bytes, const ManifestFile& manifest,
                            const EntryFilter& filter, const EntryVisitor& visit,
                            size_t threads) const {
  const Confinement confinement(metadata_);
  EntryFilter checked = filter;
  if (confinement.applies()) {  // In the filter, since some callers take their files from there.
    checked.keep = [&](const table::DataFile& file) {
      confinement.Check(file.path);
      return !filter.keep || filter.keep(file);
    };
  }
  NamingFile(Locate(manifest.path),
             [&] { DecodeManifest(*bytes, manifest, metadata_, checked, visit, threads); });
  if (cache_ == nullptr) return;
  cache_->Put(CacheKey("manifest", manifest.path, manifest.added_snapshot_id), bytes,
              bytes->capacity());
}

}  // namespace tarn::iceberg
