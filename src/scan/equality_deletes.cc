#include "scan/equality_deletes.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "scan/deleted_keys.h"

namespace tarn::scan {
namespace {

// The columns `ids`, which `file` compares.
std::vector<table::Field> FindFields(const table::ScanTask& task,
                                     const std::vector<table::FieldId>& ids,
                                     const table::DataFile& file) {
  if (ids.empty()) {
    throw Error(Code::kCorrupt, "the equality delete file {} names no columns", file.path);
  }
  const table::Schema known{task.equality_fields};
  std::vector<table::Field> fields;
  for (const table::FieldId id : ids) {
    const table::Field* field = known.Find(id);
    if (field == nullptr) {
      throw Error(Code::kCorrupt,
                  "the equality delete file {} compares field {}, which the table never had",
                  file.path, static_cast<int32_t>(id));
    }
    if (field->type.nested()) {
      throw Error(Code::kUnsupported,
                  "the equality delete file {} compares the nested column \"{}\"", file.path,
                  field->name);
    }
    fields.push_back({.id = id,
                      .name = field->name,
                      .type = field->type,
                      .initial_default = field->initial_default});
  }
  return fields;
}

}  // namespace

EqualityIndex::EqualityIndex(const storage::Env& env) : env_(env) {}

EqualityIndex::~EqualityIndex() = default;

DeletedKeys& EqualityIndex::KeysOf(const std::vector<table::Field>& fields) {
  std::string name;
  for (const table::Field& field : fields) {
    name += Format("{} {};", static_cast<int32_t>(field.id), table::ToString(field.type));
  }
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<DeletedKeys>& keys = keys_[name];
  if (keys == nullptr) keys = std::make_unique<DeletedKeys>(env_, fields);
  return *keys;
}

EqualityDeletes::EqualityDeletes(EqualityIndex& index, const table::ScanTask& task) {
  std::map<std::vector<table::FieldId>, std::vector<const table::DataFile*>> files_by_ids;
  for (const auto& file : task.deletes.own()) {
    if (file->content != table::FileContent::kEqualityDeletes) continue;
    std::vector<table::FieldId> ids = file->equality_ids;
    std::ranges::sort(ids);
    files_by_ids[std::move(ids)].push_back(file.get());
  }
  for (const auto& [ids, files] : files_by_ids) {
    const std::vector<table::Field> compared = FindFields(task, ids, *files.front());
    DeletedKeys& keys = index.KeysOf(compared);
    Probe probe{.keys = &keys, .files = keys.Load(files, task.name_mapping)};
    for (const table::Field& field : compared) {
      probe.columns.push_back(std::ranges::find(fields_, field.id, &table::Field::id) -
                              fields_.begin());
      if (probe.columns.back() == fields_.size()) fields_.push_back(field);
    }
    probes_.push_back(std::move(probe));
  }
}

void EqualityDeletes::Apply(std::span<const std::shared_ptr<arrow::Array>> columns,
                            std::span<uint8_t> live) const {
  for (const Probe& probe : probes_) {
    arrow::ArrayVector compared;
    for (const size_t index : probe.columns) compared.push_back(columns[index]);
    probe.keys->Apply(compared, probe.files, live);
  }
}

}  // namespace tarn::scan
