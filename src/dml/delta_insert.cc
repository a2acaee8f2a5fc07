#include "dml/delta_insert.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <mutex>

#include "base/arrow_status.h"
#include "base/error.h"
#include "base/units.h"
#include "delta/commit.h"
#include "delta/table.h"
#include "delta/values.h"
#include "dml/overwrite.h"
#include "dml/table_writer.h"
#include "files/hive.h"
#include "table/arrow_schema.h"
#include "write/value_checks.h"

namespace tarn::dml {
namespace {

constexpr int64_t kSharesOfMemory = 4;
constexpr size_t kMaxFolderName = 200;

// The log has the values, so a folder's name is only for people, and may be cut.
std::string FolderOf(const delta::Snapshot& table, const Tuple& partition) {
  std::string folder = table.folder;
  for (size_t i = 0; i < partition.size(); ++i) {
    const table::Field& field = table.layout.physical.fields[table.layout.partition_columns[i]];
    std::string text = table::IsNull(partition[i]) ? "" : delta::ToText(partition[i], field.type);
    std::ranges::replace_if(
        text, [](char c) { return static_cast<unsigned char>(c) >= 0x80; }, '_');
    std::string name = files::FolderFor(
        field.name, text.empty() ? std::nullopt : std::optional<std::string_view>(text));
    if (name.size() > kMaxFolderName) name = files::FolderFor(field.name, "_");
    folder += name;
  }
  folder.pop_back();
  return folder;
}

WriteSettings SettingsOf(const delta::Snapshot& table) {
  WriteSettings settings{.schema = table.layout.physical,
                         .folder = table.folder,
                         .target_file_bytes = kDefaultTargetBytes};
  for (const size_t place : table.layout.partition_columns) {
    const table::Field& field = settings.schema.fields[place];
    const table::FieldId id{iceberg::kFirstPartitionFieldId + static_cast<int32_t>(place)};
    settings.spec.fields.push_back({field.id, id, field.name});
  }
  if (const std::string size = table.metadata.Property("delta.targetFileSize"); !size.empty()) {
    settings.target_file_bytes = std::max<int64_t>(ParseBytes(size), 1);
  }
  settings.folder_of = [&table](const Tuple& partition) { return FolderOf(table, partition); };
  return settings;
}

// A `byte` and a `short` are ints here.
void CheckWidths(const delta::Layout& layout, const table::Field& field, const arrow::Array& values,
                 const std::string& column) {
  if (const auto* list = dynamic_cast<const arrow::ListArray*>(&values)) {
    const auto items = list->values()->Slice(
        list->value_offset(0), list->value_offset(list->length()) - list->value_offset(0));
    if (field.type.kind == table::TypeKind::kList)
      return CheckWidths(layout, field.type.children[0], *items, column);
    return CheckWidths(layout, field, *items, column);
  }
  if (const auto* members = dynamic_cast<const arrow::StructArray*>(&values)) {
    for (int i = 0; const table::Field& member : field.type.children)
      CheckWidths(layout, member, *members->field(i++), column);
  }
  if (!layout.narrow.contains(field.id)) return;
  const int32_t limit = 1 << (layout.narrow.at(field.id) - 1);
  for (const std::optional<int32_t> value : dynamic_cast<const arrow::Int32Array&>(values)) {
    if (!value || (*value >= -limit && *value < limit)) continue;
    throw Error(Code::kInvalid, "{} does not fit the column {}, whose numbers have {} bits", *value,
                column, layout.narrow.at(field.id));
  }
}

class Inserter final : public table::Inserter {
 public:
  Inserter(const delta::Layout& layout, TableWriter& writer)
      : layout_(layout), lane_(std::in_place, writer) {}

  void Write(const std::shared_ptr<arrow::RecordBatch>& rows) override {
    write::CheckRequired(layout_.schema, *rows);
    write::CheckRanges(layout_.schema, *rows);
    arrow::ArrayVector columns;
    for (int i = 0; const table::Field& field : layout_.schema.fields) {
      if (!layout_.narrow.empty()) CheckWidths(layout_, field, *rows->column(i), field.name);
      columns.push_back(Unwrap(rows->column(i)->View(physical_->field(i)->type())));
      ++i;
    }
    lane_.value().Write(arrow::RecordBatch::Make(physical_, rows->num_rows(), std::move(columns)));
  }

  void Finish() override { lane_.reset(); }

 private:
  const delta::Layout& layout_;
  std::shared_ptr<arrow::Schema> physical_ = table::ToArrow(layout_.physical);
  std::optional<TableWriter::Lane> lane_;
};

class DeltaInsert final : public table::InsertOnly {
 public:
  DeltaInsert(const storage::Env& env, delta::SnapshotPtr base, ChangeOptions options)
      : env_(env), base_(std::move(base)), options_(std::move(options)) {
    delta::CheckWritable(*base_, options_.overwrite.has_value());
  }

  std::shared_ptr<const table::Table> Target() override {
    return std::make_shared<delta::Table>(base_);
  }

  std::unique_ptr<table::Inserter> NewInserter() override {
    const std::scoped_lock lock(mutex_);
    if (!writer_) {
      workspace_ = std::make_unique<Workspace>(env_, env_.memory.limit_bytes() / kSharesOfMemory,
                                               options_.spill_folder, options_.stop);
      writer_ = std::make_unique<TableWriter>(*workspace_, SettingsOf(*base_));
    }
    return std::make_unique<Inserter>(base_->layout, *writer_);
  }

  void Finish() override {
    delta::Write write;
    for (const table::DataFile& file : writer_ ? writer_->Finish() : DataFiles()) {
      write.added.push_back(delta::ToAction(env_, *base_, file));
    }
    if (options_.overwrite) write.removed = Replaced(*options_.overwrite, write.added);
    if (base_->version >= 0 && write.added.empty() && (!write.removed || write.removed->empty()))
      return;
    try {
      delta::Commit(env_, *base_, std::move(write), options_.stop);
    } catch (const Error& error) {
      if (workspace_ && error.code() == Code::kUnknownOutcome) workspace_->ReleaseFiles();
      throw;
    }
    if (workspace_) workspace_->ReleaseFiles();
  }

 private:
  Tuple PartitionOf(const delta::FileAction& file) const {
    Tuple partition;
    for (auto& [id, value] : delta::ToTask(base_->folder, base_->layout, file).constants)
      partition.push_back(value);
    return partition;
  }

  std::vector<delta::FileAction> Replaced(const Overwrite& overwrite,
                                          const std::vector<delta::FileAction>& added) const {
    Partitions written;
    for (const delta::FileAction& file : added) written.insert(PartitionOf(file));
    std::vector<delta::FileAction> replaced;
    std::ranges::copy_if(
        base_->files, std::back_inserter(replaced), [&](const delta::FileAction& file) {
          if (overwrite.dynamic) return written.contains(PartitionOf(file));
          const auto values = delta::ToTask(base_->folder, base_->layout, file).constants;
          return std::ranges::all_of(overwrite.values, [&](const auto& wanted) {
            const table::Literal& value = values.at(wanted.first);
            const bool empty = wanted.second == table::Literal(std::string());
            return value == (empty ? table::Literal() : wanted.second) ||
                   (table::IsNaN(value) && table::IsNaN(wanted.second));
          });
        });
    return replaced;
  }

  storage::Env env_;
  delta::SnapshotPtr base_;
  ChangeOptions options_;
  std::mutex mutex_;
  std::unique_ptr<Workspace> workspace_;
  std::unique_ptr<TableWriter> writer_;
};

}  // namespace

std::shared_ptr<table::RowChange> StartDeltaInsert(const storage::Env& env, delta::SnapshotPtr base,
                                                   ChangeOptions options) {
  TARN_CHECK(options.operation == table::Operation::kInsert);
  return std::make_shared<DeltaInsert>(env, std::move(base), std::move(options));
}

}  // namespace tarn::dml
