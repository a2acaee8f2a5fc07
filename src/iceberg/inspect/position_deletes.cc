#include "scan/position_deletes.h"

#include <arrow/record_batch.h>

#include "iceberg/inspect/columns.h"
#include "iceberg/inspect/extend.h"
#include "iceberg/inspect/stream.h"
#include "scan/reader.h"

namespace tarn::iceberg::inspect {
namespace {

using table::DataFile;
using table::Value;

constexpr table::FieldId kDeletedRowId{2147483544};
constexpr size_t kVectorBatchRows = 2048;

void MakeOptional(std::vector<table::Field>& fields) {
  for (table::Field& field : fields) {
    field.required = false;
    if (field.type.kind == table::TypeKind::kStruct) MakeOptional(field.type.children);
  }
}

// What a position delete file holds. Few writers store the deleted row.
table::Schema StoredColumns(const Metadata& metadata) {
  table::Schema stored = table::PositionDeleteSchema();
  table::Field row{.id = kDeletedRowId, .name = "row", .type = Struct(metadata.schema().fields)};
  MakeOptional(row.type.children);
  stored.fields.push_back(std::move(row));
  return stored;
}

table::Schema Columns(const Metadata& metadata) {
  std::vector<table::Field> columns = StoredColumns(metadata).fields;
  PartitionColumn(metadata).AddColumn(columns);
  columns.push_back(Column("spec_id", kInt));
  columns.push_back(Column("delete_file_path", kString));
  if (metadata.format_version >= 3) {
    columns.push_back(Column("content_offset", kLong));
    columns.push_back(Column("content_size_in_bytes", kLong));
  }
  return Numbered(std::move(columns));
}

table::Row Describe(const Metadata& metadata, const DataFile& file) {
  table::Row row;
  PartitionColumn(metadata).AddValue(file, row);
  row.insert(row.end(), {Number(file.spec_id), Text(file.path)});
  if (metadata.format_version >= 3) {
    row.push_back(file.blob ? Number(file.blob->offset) : Value{});
    row.push_back(file.blob ? Number(file.blob->length) : Value{});
  }
  return row;
}

Batches ReadVector(const Table& table, const DataFile& file) {
  const std::string data_file = file.referenced_data_file.value_or("");
  const table::ScanTask task{.file = {.path = data_file, .rows = INT64_MAX},
                             .deletes = {std::make_shared<DataFile>(file)}};
  const auto positions =
      std::make_shared<const roaring::Roaring64Map>(scan::PositionDeletes(table.env()).For(task));
  return [positions, next = positions->begin(), data_file,
          stored = StoredColumns(table.metadata())]() mutable {
    std::vector<table::Row> rows;
    for (; next != positions->end() && rows.size() < kVectorBatchRows; ++next) {
      rows.push_back({Text(data_file), Number(static_cast<int64_t>(*next)), Value{}});
    }
    return rows.empty() ? nullptr : table::ToBatch(stored, rows);
  };
}

Batches ReadFile(const Table& table, const DataFile& file) {
  struct Reading {
    Reading(const Table& table, const DataFile& file)
        : task{.file = file},
          stored(StoredColumns(table.metadata())),
          none(table.env()),
          reader(table.env(), task, stored, none) {}
    table::ScanTask task;
    table::Schema stored;
    scan::PositionDeletes none;
    scan::Reader reader;
  };
  return [reading = std::make_shared<Reading>(table, file)] { return reading->reader.Next(); };
}

std::vector<DataFile> FindFiles(const Table& table) {
  const ManifestReader reader = ReaderOf(table);
  std::vector<ManifestFile> manifests = reader.LiveManifests(table.snapshot());
  std::erase_if(manifests, [](const ManifestFile& manifest) { return !manifest.deletes; });
  std::vector<DataFile> files;
  reader.ReadLive(manifests, [&](ManifestEntry&& entry) {
    if (entry.file.content != table::FileContent::kPositionDeletes) return;
    files.push_back(std::move(entry.file));
  });
  return files;
}

}  // namespace

Result PositionDeletes(const Source& source) {
  return MakeStream(Columns(source->metadata()), [source](const table::Schema& schema) {
    const Table& table = *source;
    return Chain(FindFiles(table), [&table, &schema](DataFile file) -> Batches {
      const table::Row rest = Describe(table.metadata(), file);
      file.path = ReaderOf(table).Locate(file.path);
      return [stored = file.blob ? ReadVector(table, file) : ReadFile(table, file), rest, &schema] {
        const auto batch = stored();
        return batch ? Extend(*batch, schema, rest) : nullptr;
      };
    });
  });
}

}  // namespace tarn::iceberg::inspect
