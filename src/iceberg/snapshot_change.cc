#include "iceberg/snapshot_change.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.h"
#include "iceberg/manifest_merge.h"
#include "iceberg/manifest_reader.h"
#include "iceberg/schema_rules.h"
#include "iceberg/snapshot_writer.h"
#include "iceberg/sort_order.h"
#include "iceberg/summary.h"

namespace tarn::iceberg {
namespace {

using table::DataFile;
using table::FileContent;

std::string Describe(std::optional<SnapshotId> id) {
  return id ? Format("snapshot {}", static_cast<int64_t>(*id)) : "no snapshot";
}

// The data files that the edit's deletes name, other than those that it adds.
std::set<std::string> NeededDataFiles(const SnapshotEdit& edit) {
  std::set<std::string> needed = edit.referenced_data_files;
  for (const DataFile& file : edit.added_files) {
    if (file.content != FileContent::kPositionDeletes) continue;
    TARN_CHECK(file.referenced_data_file || !edit.referenced_data_files.empty());
    if (file.referenced_data_file) needed.insert(*file.referenced_data_file);
  }
  for (const DataFile& file : edit.added_files) needed.erase(file.path);
  return needed;
}

void CheckDataFilesLive(const storage::Env& env, const SnapshotEdit& edit, const Metadata& latest) {
  std::set<std::string> needed = NeededDataFiles(edit);
  if (needed.empty()) return;
  const ManifestReader reader(env.store, latest);
  std::vector<ManifestFile> manifests = reader.LiveManifests(latest.current_snapshot());
  std::erase_if(manifests, [](const ManifestFile& manifest) { return manifest.deletes; });
  reader.ReadLive(manifests, [&](const ManifestEntry& entry) { needed.erase(entry.file.path); });
  if (needed.empty()) return;
  throw Error(Code::kConflict, "table {} no longer has the file {} to delete rows from; try again",
              ToString(edit.table), *needed.begin());
}

void AddCreation(const NewTable& table, Random& random, TableCommit& commit) {
  commit.requirements.emplace_back(AssertCreate{});
  commit.updates = {AssignUuid{random.Uuid()},
                    SetLocation{table.location},
                    AddSchema{.id = 0, .schema = table.schema},
                    SetCurrentSchema{0},
                    AddSpec{{.id = 0, .fields = table.partition_fields}},
                    SetDefaultSpec{0}};
}

void AddSchemaChange(const table::Schema& schema, const Metadata& base, TableCommit& commit) {
  if (schema == base.schema()) return;
  if (!SortOrderFits(base, schema)) UseSortOrder({}, base, commit);
  const auto same = std::ranges::find(base.schemas, schema, &SchemaVersion::schema);
  if (same != base.schemas.end()) {
    commit.updates.emplace_back(SetCurrentSchema{same->id});
    return;
  }
  const int32_t id = std::ranges::max_element(base.schemas, {}, &SchemaVersion::id)->id + 1;
  commit.updates.emplace_back(AddSchema{.id = id, .schema = schema});
  commit.updates.emplace_back(SetCurrentSchema{id});
}

// All of the edit but its snapshot.
TableCommit StartCommit(const storage::Env& env, const SnapshotEdit& edit, const Metadata* latest) {
  TableCommit commit{.table = edit.table};
  if (edit.create) {
    NewTable table = *edit.create;
    if (edit.schema) table.schema = *edit.schema;
    AddCreation(table, env.random, commit);
  } else {
    commit.requirements = {AssertTableUuid{latest->uuid},
                           AssertRefSnapshotId{.ref = std::string(kMainBranch),
                                               .snapshot_id = latest->current_snapshot_id()},
                           AssertCurrentSchemaId{latest->current_schema_id},
                           AssertLastAssignedFieldId{latest->last_column_id}};
    if (edit.schema) AddSchemaChange(*edit.schema, *latest, commit);
  }
  if (!edit.remove_properties.empty()) {
    commit.updates.emplace_back(RemoveProperties{edit.remove_properties});
  }
  if (!edit.set_properties.empty()) commit.updates.emplace_back(SetProperties{edit.set_properties});
  return commit;
}

// Writes the manifests of the next snapshot. `metadata` has the rest of the edit applied.
class SnapshotBuilder {
 public:
  SnapshotBuilder(const storage::Env& env, const SnapshotEdit& edit, const Metadata& metadata,
                  std::vector<std::string>& written)
      : edit_(edit),
        metadata_(metadata),
        snapshot_{.id = edit.snapshot_id,
                  .parent_id = metadata.current_snapshot_id(),
                  .sequence_number = metadata.last_sequence_number + 1,
                  .timestamp_ms = metadata.last_updated_ms,
                  .summary = edit.summary,
                  .schema_id = metadata.current_schema_id},
        reader_(env.store, metadata),
        writer_(env, metadata, snapshot_, written) {}

  Snapshot Build() {
    const std::vector<ManifestFile> manifests = reader_.LiveManifests(metadata_.current_snapshot());
    std::map<std::pair<bool, int32_t>, Group> groups;
    for (const ManifestFile& manifest : manifests) {
      groups[{manifest.deletes, manifest.spec_id}].manifests.push_back(manifest);
    }
    for (const DataFile& file : edit_.added_files) {
      groups[{file.content != FileContent::kData, file.spec_id}].added.push_back(&file);
    }
    for (auto& [kind, group] : groups) Write(group);
    snapshot_.manifest_list = writer_.Finish();
    Summarize(KeptTotals(manifests), added_, removed_, snapshot_);
    return snapshot_;
  }

 private:
  // What can share a manifest.
  struct Group {
    std::vector<ManifestFile> manifests;
    std::vector<const DataFile*> added;
  };

  void Write(Group& group) {
    if (edit_.remove_all_files) {
      Remove(std::exchange(group.manifests, {}));
    } else if (!group.added.empty()) {
      Merge(TakeManifestsToMerge(metadata_, group.manifests));
    }
    for (const DataFile* file : group.added) {
      added_.Count(*file);
      writer_.Add({.status = EntryStatus::kAdded,
                   .snapshot_id = snapshot_.id,
                   .sequence_number = snapshot_.sequence_number,
                   .file = *file});
    }
    for (ManifestFile& manifest : group.manifests) {
      if (!manifest.counts) manifest.counts = CountEntries(manifest);
      writer_.Keep(std::move(manifest));
    }
  }

  // Other engines find conflicts, and the files to expire, by these entries.
  void Remove(const std::vector<ManifestFile>& manifests) {
    reader_.ReadLive(manifests, [&](ManifestEntry&& entry) {
      entry.status = EntryStatus::kDeleted;
      entry.snapshot_id = snapshot_.id;
      removed_.Count(entry.file);
      writer_.Add(entry);
    });
  }

  void Merge(std::vector<ManifestFile> manifests) {
    std::ranges::stable_sort(manifests, {}, &ManifestFile::min_sequence_number);
    reader_.ReadLive(manifests, [&](ManifestEntry&& entry) {
      entry.status = EntryStatus::kExisting;
      writer_.Add(entry);
    });
  }

  ManifestCounts CountEntries(const ManifestFile& manifest) const {
    ManifestCounts counts;
    reader_.Read(manifest, {}, [&](const ManifestEntry& entry) { counts.Count(entry); });
    return counts;
  }

  FileTotals KeptTotals(const std::vector<ManifestFile>& manifests) const {
    if (edit_.remove_all_files || manifests.empty()) return {};
    if (const auto totals = ReadTotals(metadata_.current_snapshot()->summary)) return *totals;
    FileTotals totals;
    reader_.ReadLive(manifests, [&](const ManifestEntry& entry) { totals.Count(entry.file); });
    return totals;
  }

  const SnapshotEdit& edit_;
  const Metadata& metadata_;
  Snapshot snapshot_;
  ManifestReader reader_;
  SnapshotWriter writer_;
  FileTotals added_;
  FileTotals removed_;
};

}  // namespace

SnapshotChange::SnapshotChange(SnapshotEdit edit) : edit_(std::move(edit)) {
  TARN_CHECK(edit_.snapshot_id > SnapshotId{0});
}

void SnapshotChange::CheckConflicts(const storage::Env& env, const Metadata* latest) const {
  const std::string name = ToString(edit_.table);
  if (edit_.create) {
    if (latest != nullptr) throw Error(Code::kExists, "table {} already exists", name);
    return;
  }
  if (latest == nullptr) throw Error(Code::kNotFound, "table {} does not exist", name);
  if (!edit_.expected) {
    CheckDataFilesLive(env, edit_, *latest);
  } else if (edit_.expected->snapshot_id != latest->current_snapshot_id()) {
    throw Error(Code::kConflict,
                "another writer changed table {}: it has {}, where {} was expected", name,
                Describe(latest->current_snapshot_id()), Describe(edit_.expected->snapshot_id));
  }
  if (!edit_.schema) return;
  try {
    CheckPartitionSources(*latest, *edit_.schema);
    if (!edit_.remove_all_files) CheckEvolution(*latest, *edit_.schema);
  } catch (const Error& error) {
    throw Error(error.code(), "cannot change table {}: {}", name, error.what());
  }
}

TableCommit SnapshotChange::Prepare(const storage::Env& env, const Metadata* latest,
                                    std::vector<std::string>& written) const {
  TableCommit commit = StartCommit(env, edit_, latest);
  const Metadata staged = Apply(commit, latest, NowMs(env.clock));
  commit.updates.emplace_back(AddSnapshot{SnapshotBuilder(env, edit_, staged, written).Build()});
  const auto old_main = staged.refs.find(kMainBranch);
  Ref main = old_main != staged.refs.end() ? old_main->second : Ref();
  main.snapshot_id = edit_.snapshot_id;
  commit.updates.emplace_back(SetSnapshotRef{.name = std::string(kMainBranch), .ref = main});
  return commit;
}

bool SnapshotChange::IsIn(const Metadata& latest) const {
  return latest.FindSnapshot(edit_.snapshot_id) != nullptr;
}

}  // namespace tarn::iceberg
