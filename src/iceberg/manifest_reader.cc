#include "iceberg/manifest_reader.h"

#include <algorithm>

#include "base/error.h"
#include "base/parallel.h"
#include "codec/avro_file.h"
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

}  // namespace

ManifestReader::ManifestReader(storage::ObjectStore& store, const Metadata& metadata,
                               std::optional<std::string> moved_to)
    : store_(store), metadata_(metadata), moved_to_(std::move(moved_to)) {}

std::string ManifestReader::Locate(const std::string& path) const {
  return moved_to_ ? Relocate(path, metadata_.location, *moved_to_) : path;
}

std::vector<ManifestFile> ManifestReader::AllManifests(const Snapshot* snapshot) const {
  if (snapshot == nullptr) return {};
  std::vector<ManifestFile> manifests(snapshot->manifests.size());
  if (snapshot->manifest_list.empty()) {
    ParallelFor(manifests.size(), kIoThreads,
                [&](size_t i) { manifests[i] = Describe(snapshot->manifests[i], snapshot->id); });
    return manifests;
  }
  const std::string url = Locate(snapshot->manifest_list);
  const std::string bytes = store_.Get(url);
  NamingFile(url, [&] {
    manifests = DecodeManifestList(bytes);
    if (manifests.empty() && FindInteger(snapshot->summary, "added-data-files") > 0) {
      throw Error(Code::kCorrupt, "it is empty, though its snapshot added files");
    }
  });
  return manifests;
}

std::vector<ManifestFile> ManifestReader::LiveManifests(const Snapshot* snapshot) const {
  std::vector<ManifestFile> manifests = AllManifests(snapshot);
  std::erase_if(manifests, [](const ManifestFile& file) { return !file.may_have_live_files(); });
  return manifests;
}

void ManifestReader::Read(const ManifestFile& manifest, const EntryFilter& filter,
                          const EntryVisitor& visit) const {
  const std::string url = Locate(manifest.path);
  const std::string bytes = store_.Get(url);
  NamingFile(url, [&] { DecodeManifest(bytes, manifest, metadata_, filter, visit); });
}

void ManifestReader::ReadLive(std::span<const ManifestFile> manifests,
                              const EntryVisitor& visit) const {
  const EntryVisitor visit_live = [&](ManifestEntry&& entry) {
    if (entry.live()) visit(std::move(entry));
  };
  while (!manifests.empty()) {
    std::vector<std::string> bytes(std::min(manifests.size(), kIoThreads));
    ParallelFor(bytes.size(), kIoThreads,
                [&](size_t i) { bytes[i] = store_.Get(Locate(manifests[i].path)); });
    for (size_t i = 0; i < bytes.size(); ++i) {
      NamingFile(Locate(manifests[i].path),
                 [&] { DecodeManifest(bytes[i], manifests[i], metadata_, {}, visit_live); });
    }
    manifests = manifests.subspan(bytes.size());
  }
}

// With no manifest list, only the manifest's own header tells its spec.
ManifestFile ManifestReader::Describe(const std::string& path, SnapshotId snapshot_id) const {
  const std::string url = Locate(path);
  const std::string bytes = store_.Get(url);
  ManifestFile manifest{
      .path = path, .size_bytes = std::ssize(bytes), .added_snapshot_id = snapshot_id};
  NamingFile(url, [&] {
    const auto spec_id = FindInteger(codec::AvroReader(bytes).header(), "partition-spec-id");
    manifest.spec_id = static_cast<int32_t>(spec_id.value_or(0));
  });
  return manifest;
}

}  // namespace tarn::iceberg
