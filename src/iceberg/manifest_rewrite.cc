#include "iceberg/manifest_rewrite.h"

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "base/error.h"
#include "iceberg/manifest_cache.h"
#include "iceberg/manifest_encoder.h"
#include "iceberg/manifest_merge.h"
#include "iceberg/manifest_reader.h"
#include "iceberg/rows_origin.h"
#include "iceberg/snapshot_writer.h"
#include "iceberg/summary.h"

namespace tarn::iceberg {
namespace {

constexpr int64_t kBytesPerEntry = 512;
constexpr int64_t kBytesPerColumnOfEntry = 192;

// Where an entry is, among the live ones of some manifests.
struct Place {
  std::vector<table::Literal> key;
  size_t manifest = 0;
  size_t entry = 0;
  int64_t memory_bytes = 0;
};

bool Less(const table::Literal& left, const table::Literal& right) {
  if (table::IsNull(left) || table::IsNull(right)) return !table::IsNull(right);
  return table::Compare(left, right) < 0;
}

// The live entries of manifests of one spec, in the order of their partitions.
class SortedEntries {
 public:
  SortedEntries(const ManifestReader& reader, std::span<const ManifestFile> manifests,
                const ManifestRewriteOptions& options)
      : reader_(reader), manifests_(manifests), options_(options) {
    const std::vector<PartitionField>& fields =
        reader.metadata().SpecById(manifests.front().spec_id).fields;
    std::vector<size_t> columns;
    for (const table::FieldId id : options.sort_by) {
      const auto found = std::ranges::find(fields, id, &PartitionField::id);
      if (found != fields.end()) columns.push_back(found - fields.begin());
    }
    for (size_t i = 0; options.sort_by.empty() && i < fields.size(); ++i) columns.push_back(i);

    for (size_t manifest = 0; manifest < manifests.size(); ++manifest) {
      Read(manifest, [&](size_t index, const ManifestEntry& entry) {
        Place& place = places_.emplace_back(Place{.manifest = manifest, .entry = index});
        for (const size_t column : columns) place.key.push_back(entry.file.partition.at(column));
        place.memory_bytes =
            kBytesPerEntry + (kBytesPerColumnOfEntry * std::ssize(entry.file.stats));
      });
    }
    std::ranges::stable_sort(places_, [](const Place& left, const Place& right) {
      return std::ranges::lexicographical_compare(left.key, right.key, Less);
    });
  }

  // As many as fit in memory. None at the end.
  std::vector<ManifestEntry> Next() {
    std::map<size_t, std::map<size_t, size_t>> wanted;  // By manifest and entry, to its place here.
    size_t count = 0;
    for (int64_t bytes = 0; next_ < places_.size() && bytes <= options_.memory_bytes; ++next_) {
      const Place& place = places_[next_];
      wanted[place.manifest][place.entry] = count++;
      bytes += place.memory_bytes;
    }
    std::vector<ManifestEntry> entries(count);
    for (const auto& [manifest, places] : wanted) {
      Read(manifest, [&](size_t index, ManifestEntry& entry) {
        const auto found = places.find(index);
        if (found != places.end()) entries[found->second] = std::move(entry);
      });
    }
    return entries;
  }

 private:
  void Read(size_t manifest, const auto& visit) const {
    if (options_.stop.stop_requested()) throw Error(Code::kCancelled, "stopped");
    size_t index = 0;
    reader_.Read(manifests_[manifest], {.only_live = true},
                 [&](ManifestEntry&& entry) { visit(index++, entry); });
  }

  const ManifestReader& reader_;
  std::span<const ManifestFile> manifests_;
  const ManifestRewriteOptions& options_;
  std::vector<Place> places_;
  size_t next_ = 0;
};

}  // namespace

ManifestRewrite::ManifestRewrite(const storage::Env& env, const Metadata& base,
                                 ManifestRewriteOptions options, std::vector<std::string>& written)
    : options_(std::move(options)),
      uuid_(base.uuid),
      format_version_(base.format_version),
      snapshot_id_(NewSnapshotId(env.random)) {
  std::map<std::pair<bool, int32_t>, std::vector<ManifestFile>> kinds;
  for (const ManifestFile& manifest : options_.manifests) {
    kinds[{manifest.deletes, manifest.spec_id}].push_back(manifest);
  }
  ManifestCache cache;
  const ManifestReader reader(env.store, base, std::nullopt, &cache);
  const std::string name = env.random.Uuid();
  const int64_t target_bytes = TargetManifestBytes(base);
  std::optional<ManifestEncoder> encoder;
  const auto finish = [&] {
    if (!encoder) return;
    auto [manifest, bytes] = encoder->Finish();
    encoder.reset();
    env.store.Put(written.emplace_back(manifest.path), bytes);
    created_.push_back(std::move(manifest));
  };
  for (auto& [kind, manifests] : kinds) {
    std::ranges::stable_sort(manifests, {}, &ManifestFile::min_sequence_number);
    SortedEntries sorted(reader, manifests, options_);
    for (auto entries = sorted.Next(); !entries.empty(); entries = sorted.Next()) {
      for (ManifestEntry& entry : entries) {
        if (!encoder) {
          encoder.emplace(base,
                          ManifestFile{.path = Format("{}/{}-m{}.avro", base.metadata_folder(),
                                                      name, created_.size()),
                                       .spec_id = kind.second,
                                       .deletes = kind.first,
                                       .sequence_number = base.last_sequence_number,
                                       .added_snapshot_id = snapshot_id_},
                          env.random);
        }
        entry.status = EntryStatus::kExisting;
        encoder->Add(entry);
        if (encoder->size_bytes() >= target_bytes) finish();
      }
    }
    finish();
  }
}

void ManifestRewrite::Conflict() const {
  throw Error(Code::kConflict,
              "another writer changed table {} while its manifests were rewritten; try again",
              ToString(table()));
}

void ManifestRewrite::CheckConflicts(const storage::Env& /*env*/, const Metadata* latest) const {
  if (latest == nullptr || latest->uuid != uuid_ || latest->format_version != format_version_ ||
      latest->current_snapshot() == nullptr) {
    Conflict();
  }
}

TableCommit ManifestRewrite::Prepare(const storage::Env& env, const Metadata* latest,
                                     std::vector<std::string>& written) const {
  const Snapshot& parent = *latest->current_snapshot();
  const ManifestReader reader(env.store, *latest);
  const std::vector<ManifestFile> listed = reader.LiveManifests(&parent);
  Snapshot snapshot{.id = snapshot_id_,
                    .parent_id = parent.id,
                    .sequence_number = format_version_ > 1 ? latest->last_sequence_number + 1 : 0,
                    .timestamp_ms = std::max(NowMs(env.clock), latest->last_updated_ms),
                    .operation = "replace",
                    .schema_id = latest->current_schema_id};
  SnapshotWriter writer(env, *latest, snapshot, written);
  // Every entry states its own sequence number, so the manifests serve any attempt.
  for (ManifestFile manifest : created_) {
    manifest.sequence_number = snapshot.sequence_number;
    writer.Keep(std::move(manifest));
  }
  std::map<std::string_view, std::optional<int64_t>> replaced;
  for (const ManifestFile& old : options_.manifests) replaced[old.path] = old.first_row_id;
  size_t kept = 0;
  for (ManifestFile manifest : listed) {
    if (const auto found = replaced.find(manifest.path); found != replaced.end()) {
      if (found->second != manifest.first_row_id) Conflict();
      replaced.erase(found);
      continue;
    }
    // Row ids are about to rest on the counts of one that has none.
    if (!manifest.counts || (format_version_ >= 3 && !manifest.deletes && !manifest.first_row_id)) {
      ManifestCounts counts;
      reader.Read(manifest, {}, [&](const ManifestEntry& entry) { counts.Count(entry); });
      manifest.counts = counts;
    }
    writer.Keep(std::move(manifest));
    ++kept;
  }
  if (!replaced.empty()) Conflict();
  writer.Finish();

  std::optional<FileTotals> totals = ReadTotals(parent.summary, listed);
  if (!totals) {
    totals.emplace();
    reader.ReadLive(listed, [&](const ManifestEntry& entry) { totals->Count(entry.file); });
  }
  snapshot.summary = {{"manifests-created", std::to_string(created_.size())},
                      {"manifests-kept", std::to_string(kept)},
                      {"manifests-replaced", std::to_string(options_.manifests.size())},
                      {"changed-partition-count", "0"}};
  snapshot.summary.merge(SummaryOfSameRows(parent));
  Summarize(*totals, {}, {}, snapshot);

  const std::string main(kMainBranch);
  Ref head = latest->refs.at(main);
  head.snapshot_id = snapshot_id_;
  return {.table = table(),
          .requirements = {AssertTableUuid{uuid_}, AssertRefSnapshotId{main, parent.id}},
          .updates = {AddSnapshot{snapshot}, SetSnapshotRef{main, head}}};
}

bool ManifestRewrite::IsIn(const Metadata& latest) const {
  return latest.FindSnapshot(snapshot_id_) != nullptr;
}

}  // namespace tarn::iceberg
