#include "iceberg/delete_index.h"

#include <algorithm>

#include "base/error.h"
#include "iceberg/partition_set.h"
#include "storage/url.h"
#include "table/table.h"

namespace tarn::iceberg {
namespace {

using table::DataFile;
using table::Literal;
using table::Predicate;
using table::TypeKind;

Predicate DeletedRows(const DataFile& deletes, const table::Schema& fields) {
  Predicate all{.op = Predicate::Op::kAnd};
  for (const table::FieldId id : deletes.equality_ids) {
    const table::Type& type = fields.Find(id)->type;
    const auto found = deletes.stats.find(id);
    if (found == deletes.stats.end()) continue;
    const table::ColumnStats& stats = found->second;
    const bool floating = type.kind == TypeKind::kFloat || type.kind == TypeKind::kDouble;
    if (floating || stats.nulls != 0 || !stats.lower || !stats.upper) continue;
    const Literal lower = table::FromBytes(*stats.lower, type);
    const Literal upper = table::FromBytes(*stats.upper, type);
    if (table::IsNull(lower) || table::IsNull(upper) || table::Compare(lower, upper) > 0) continue;
    all.children.push_back({.op = Predicate::Op::kGe, .field = id, .values = {lower}});
    all.children.push_back({.op = Predicate::Op::kLe, .field = id, .values = {upper}});
  }
  return all;
}

void AddEqualityFields(const Metadata& metadata, const DataFile& deletes,
                       std::vector<table::Field>& fields) {
  if (deletes.equality_ids.empty()) {
    throw Error(Code::kCorrupt, "the equality delete file {} compares no columns", deletes.path);
  }
  for (const table::FieldId id : deletes.equality_ids) {
    if (std::ranges::find(fields, id, &table::Field::id) != fields.end()) continue;
    const table::Field* field = metadata.FindField(id);
    if (field == nullptr) {
      throw Error(Code::kCorrupt, "the equality delete file {} compares the unknown column {}",
                  deletes.path, static_cast<int32_t>(id));
    }
    fields.push_back(*field);
  }
}

// An equality delete spares the rows of its own snapshot.
int64_t NewestData(const ManifestEntry& entry) {
  const bool equality = entry.file.content == table::FileContent::kEqualityDeletes;
  return std::max<int64_t>(entry.sequence_number, 0) - (equality ? 1 : 0);
}

}  // namespace

DeleteIndex::DeleteIndex(const Metadata& metadata, std::vector<ManifestEntry> deletes)
    : metadata_(metadata) {
  std::ranges::stable_sort(deletes, {}, NewestData);
  for (ManifestEntry& entry : deletes) {
    Delete item{.newest_data = NewestData(entry)};
    item.file = std::make_shared<DataFile>(std::move(entry.file));
    const DataFile& file = *item.file;
    if (file.content == table::FileContent::kEqualityDeletes) {
      AddEqualityFields(metadata, file, equality_fields_.fields);
      item.rows = DeletedRows(file, equality_fields_);
      const bool global = metadata.SpecById(file.spec_id).unpartitioned();
      (global ? global_ : by_partition_[PartitionKey(file)]).push_back(std::move(item));
    } else if (file.blob) {
      AddVector(std::move(item));
    } else if (const std::optional<std::string_view> path = table::OnlyDataFile(file)) {
      by_data_file_[std::string(storage::SplitOrigin(*path).path)].push_back(std::move(item));
    } else {
      SharedDeletes& shared = shared_by_partition_[PartitionKey(file)];
      shared.newest_data.push_back(item.newest_data);
      shared.files->push_back(std::move(item.file));
    }
  }
}

void DeleteIndex::AddVector(Delete item) {
  const std::shared_ptr<const DataFile> file = item.file;
  const std::string data_file = file->referenced_data_file.value_or("");
  const auto [other, added] = vectors_.try_emplace(data_file, std::move(item));
  if (added) return;
  throw Error(Code::kCorrupt, "the data file {} has two deletion vectors, in {} and in {}",
              data_file, other->second.file->path, file->path);
}

void DeleteIndex::Attach(int64_t data_sequence_number, table::ScanTask& task) const {
  const auto vector = vectors_.find(task.recorded_path);
  if (vector != vectors_.end() && vector->second.newest_data >= data_sequence_number) {
    task.deletes.Add(vector->second.file);
  } else {
    AttachPositions(data_sequence_number, task);
  }
  if (!by_partition_.empty()) {
    const auto found = by_partition_.find(PartitionKey(task.file));
    if (found != by_partition_.end()) AttachFrom(found->second, data_sequence_number, task);
  }
  AttachFrom(global_, data_sequence_number, task);
}

void DeleteIndex::AttachPositions(int64_t data_sequence_number, table::ScanTask& task) const {
  if (!by_data_file_.empty()) {
    const auto found =
        by_data_file_.find(std::string(storage::SplitOrigin(task.recorded_path).path));
    if (found != by_data_file_.end()) AttachFrom(found->second, data_sequence_number, task);
  }
  if (!shared_by_partition_.empty()) {
    const auto found = shared_by_partition_.find(PartitionKey(task.file));
    if (found != shared_by_partition_.end()) {
      const auto& [files, newest_data] = found->second;
      const auto first = std::ranges::lower_bound(newest_data, data_sequence_number);
      task.deletes.Share(
          {.files = files, .first = static_cast<size_t>(first - newest_data.begin())});
    }
  }
}

void DeleteIndex::AttachFrom(const Deletes& deletes, int64_t data_sequence_number,
                             table::ScanTask& task) const {
  const auto first =
      std::ranges::lower_bound(deletes, data_sequence_number, {}, &Delete::newest_data);
  for (const Delete& item : std::ranges::subrange(first, deletes.end())) {
    if (item.file->content == table::FileContent::kPositionDeletes) {
      if (table::MayName(*item.file, task.recorded_path)) task.deletes.Add(item.file);
    } else if (table::MayMatch(item.rows, equality_fields_, task.file)) {
      task.deletes.Add(item.file);
      AddEqualityFields(metadata_, *item.file, task.equality_fields);
    }
  }
}

}  // namespace tarn::iceberg
