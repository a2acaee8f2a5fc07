#include "iceberg/removals.h"

#include "base/error.h"
#include "iceberg/file_search.h"
#include "table/delete_files.h"

namespace tarn::iceberg {

using table::DataFile;

Removals::Removals(const SnapshotEdit& edit, const ManifestReader& reader,
                   const std::vector<ManifestFile>& manifests)
    : edit_(edit) {
  if (edit.remove_all_files) return;
  FindData(reader, manifests);
  for (const DataFile& file : edit.removed_delete_files) {
    delete_files_.insert(IdOf(file));
    partitions_.Add(file);
  }
  for (const DataFile& file : edit.added_files) {
    if (!file.blob || !file.referenced_data_file) continue;
    losing_deletes_.insert(*file.referenced_data_file);
    partitions_.Add(file);
  }
  FindDeletes(reader, manifests);
}

bool Removals::Touch(const ManifestFile& manifest) const {
  return edit_.remove_all_files || manifests_.contains(manifest.path);
}

bool Removals::Include(const DataFile& file) const {
  if (edit_.remove_all_files) return true;
  if (file.content == table::FileContent::kData) return data_files_.contains(file.path);
  if (!delete_files_.empty() && delete_files_.contains(IdOf(file))) return true;
  if (file.content != table::FileContent::kPositionDeletes) return false;
  const std::optional<std::string_view> data_file = table::OnlyDataFile(file);
  return data_file && losing_deletes_.contains(*data_file);
}

Removals::DeleteId Removals::IdOf(const DataFile& file) {
  return {file.path, file.blob ? file.blob->offset : 0};
}

void Removals::FindData(const ManifestReader& reader, const std::vector<ManifestFile>& manifests) {
  for (const DataFile& file : edit_.removed_data_files) {
    data_files_.insert(file.path);
    partitions_.Add(file);
  }
  FoundFiles found = FindDataFiles(reader, manifests, data_files_, partitions_);
  for (const std::string& path : data_files_) {
    const auto entry = found.entries.find(path);
    if (entry == found.entries.end()) ThrowGone(path);
    losing_deletes_.insert(path);
    partitions_.Add(entry->second.file);
  }
  manifests_ = std::move(found.manifests);
}

// A position delete has the spec and the partition of its data file.
void Removals::FindDeletes(const ManifestReader& reader, std::vector<ManifestFile> manifests) {
  std::erase_if(manifests, [&](const ManifestFile& manifest) {
    return !manifest.deletes || !partitions_.MayBeIn(manifest, reader.metadata());
  });
  const std::vector<std::vector<ManifestEntry>> entries =
      reader.Collect(manifests, {.columns = {table::kDeletePathId},
                                 .keep = [&](const DataFile& file) { return Include(file); },
                                 .only_live = true});
  std::set<DeleteId> missing = delete_files_;
  for (size_t i = 0; i < manifests.size(); ++i) {
    if (!entries[i].empty()) manifests_.insert(manifests[i].path);
    for (const ManifestEntry& entry : entries[i]) missing.erase(IdOf(entry.file));
  }
  // Whoever took one away kept its positions, and deleting a row twice does no harm.
  const bool tolerated = edit_.read && !edit_.read->no_new_deletes;
  if (!missing.empty() && !tolerated) ThrowGone(missing.begin()->first);
}

void Removals::ThrowGone(const std::string& path) const {
  throw Error(Code::kConflict,
              "another writer changed table {}: it no longer has the file {}; try again",
              ToString(edit_.table), path);
}

}  // namespace tarn::iceberg
