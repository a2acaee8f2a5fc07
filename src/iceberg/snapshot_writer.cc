#include "iceberg/snapshot_writer.h"

#include <algorithm>
#include <iterator>

#include "base/error.h"
#include "base/parallel.h"
#include "iceberg/manifest_list.h"
#include "iceberg/manifest_merge.h"

namespace tarn::iceberg {
namespace {

constexpr size_t kMaxPendingBytes = 4 << 20;

}  // namespace

SnapshotWriter::SnapshotWriter(const storage::Env& env, const Metadata& metadata,
                               Snapshot& snapshot, std::vector<std::string>& written)
    : env_(env),
      metadata_(metadata),
      snapshot_(snapshot),
      written_(written),
      uuid_(env.random.Uuid()),
      target_bytes_(TargetManifestBytes(metadata)) {}

void SnapshotWriter::Add(const ManifestEntry& entry) {
  const std::pair kind(entry.file.content != table::FileContent::kData, entry.file.spec_id);
  if (encoder_ && (kind != open_kind_ || encoder_->size_bytes() >= target_bytes_)) EndManifest();
  if (!encoder_) {
    ManifestFile manifest{
        .path = Format("{}/{}-m{}.avro", metadata_.metadata_folder(), uuid_, created_.size()),
        .spec_id = kind.second,
        .deletes = kind.first,
        .sequence_number = snapshot_.sequence_number,
        .added_snapshot_id = snapshot_.id};
    encoder_.emplace(metadata_, std::move(manifest), env_.random);
    open_kind_ = kind;
  }
  encoder_->Add(entry);
}

void SnapshotWriter::Keep(ManifestFile manifest) { kept_.push_back(std::move(manifest)); }

void SnapshotWriter::Finish() {
  EndManifest();
  std::vector<ManifestFile> manifests = std::move(created_);
  std::ranges::move(kept_, std::back_inserter(manifests));
  if (metadata_.format_version >= 3) AssignRowIds(manifests);
  snapshot_.manifest_list = Format("{}/snap-{}-1-{}.avro", metadata_.metadata_folder(),
                                   static_cast<int64_t>(snapshot_.id), uuid_);
  Put(snapshot_.manifest_list,
      EncodeManifestList(metadata_.format_version, snapshot_, manifests, env_.random));
  Flush();
}

// Existing files get room too, since those from before an upgrade have no ids yet.
void SnapshotWriter::AssignRowIds(std::vector<ManifestFile>& manifests) {
  int64_t next = metadata_.next_row_id;
  for (ManifestFile& manifest : manifests) {
    if (manifest.deletes || manifest.first_row_id) continue;
    const ManifestCounts counts = manifest.counts.value_or(ManifestCounts());
    manifest.first_row_id = next;
    next += counts.added.rows + counts.existing.rows;
  }
  snapshot_.first_row_id = metadata_.next_row_id;
  snapshot_.added_rows = next - metadata_.next_row_id;
}

void SnapshotWriter::EndManifest() {
  if (!encoder_) return;
  auto [manifest, bytes] = encoder_->Finish();
  encoder_.reset();
  Put(manifest.path, std::move(bytes));
  created_.push_back(std::move(manifest));
}

void SnapshotWriter::Put(const std::string& url, std::string bytes) {
  pending_bytes_ += bytes.size();
  pending_.emplace_back(url, std::move(bytes));
  if (pending_bytes_ >= kMaxPendingBytes) Flush();
}

void SnapshotWriter::Flush() {
  for (const auto& [url, bytes] : pending_) written_.push_back(url);
  ParallelFor(pending_.size(), kIoThreads,
              [&](size_t i) { env_.store.Put(pending_[i].first, pending_[i].second); });
  pending_.clear();
  pending_bytes_ = 0;
}

}  // namespace tarn::iceberg
