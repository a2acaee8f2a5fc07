#include "iceberg/manifest_schema.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "iceberg/json_text.h"
#include "table/literal.h"

namespace tarn::iceberg {
namespace {

using Column = ManifestColumn;
using table::Field;
using table::FieldId;
using table::Type;
using table::TypeKind;

Field Required(auto id, std::string name, Type type) {
  return {.id = static_cast<FieldId>(id),
          .name = std::move(name),
          .type = std::move(type),
          .required = true};
}

Field Optional(Column id, std::string name, Type type) {
  return {.id = static_cast<FieldId>(id), .name = std::move(name), .type = std::move(type)};
}

Type Int() { return {.kind = TypeKind::kInt}; }
Type Long() { return {.kind = TypeKind::kLong}; }
Type String() { return {.kind = TypeKind::kString}; }
Type Binary() { return {.kind = TypeKind::kBinary}; }
Type Boolean() { return {.kind = TypeKind::kBoolean}; }

Type Struct(std::vector<Field> fields) {
  return {.kind = TypeKind::kStruct, .children = std::move(fields)};
}

Type List(int32_t element_id, Type element) {
  return {.kind = TypeKind::kList,
          .children = {Required(element_id, "element", std::move(element))}};
}

Type ByColumn(int32_t key_id, Type value) {
  return {.kind = TypeKind::kMap,
          .children = {Required(key_id, "key", Int()),
                       Required(key_id + 1, "value", std::move(value))}};
}

void Drop(Type& record, std::initializer_list<Column> columns) {
  std::erase_if(record.children, [&](const Field& field) {
    return std::ranges::count(columns, static_cast<Column>(field.id)) > 0;
  });
}

void SetRequired(Type& record, std::initializer_list<Column> columns, bool required) {
  for (Field& field : record.children) {
    if (std::ranges::count(columns, static_cast<Column>(field.id)) > 0) field.required = required;
  }
}

std::string Logical(std::string_view type, std::string_view logical_type) {
  return JsonObject().Text("type", type).Text("logicalType", logical_type).Finish();
}

// Each has a name of its own, since some readers cannot follow a reference to an earlier type.
std::string FixedToAvro(const Field& field) {
  const Type& type = field.type;
  JsonObject json;
  json.Text("type", "fixed").Text("name", Format("fixed_{}", static_cast<int32_t>(field.id)));
  if (type.kind == TypeKind::kDecimal) {
    json.Number("size", DecimalBytes(type.precision)).Text("logicalType", "decimal");
    json.Number("precision", type.precision).Number("scale", type.scale);
  } else {
    json.Number("size", table::kUuidBytes).Text("logicalType", "uuid");
  }
  return json.Finish();
}

std::string TypeToAvro(const Field& field) {
  const Type& type = field.type;
  const auto child_id = [&](size_t i) { return static_cast<int32_t>(type.children.at(i).id); };
  JsonObject json;
  switch (type.kind) {
    // The spec asks for Avro's fixed, but Iceberg Java 1.11 reads that as if it were bytes.
    case TypeKind::kFixed:
    case TypeKind::kBinary:
      return JsonString("bytes");
    case TypeKind::kDate:
      return Logical("int", "date");
    case TypeKind::kTime:
      return Logical("long", "time-micros");
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampTz:
      json.Text("type", "long").Text("logicalType", "timestamp-micros");
      return json.Boolean("adjust-to-utc", type.kind == TypeKind::kTimestampTz).Finish();
    case TypeKind::kDecimal:
    case TypeKind::kUuid:
      return FixedToAvro(field);
    case TypeKind::kStruct:
      return ToAvroSchema(type, Format("r{}", static_cast<int32_t>(field.id)));
    case TypeKind::kList:
      json.Text("type", "array").Json("items", TypeToAvro(type.children.at(0)));
      return json.Number("element-id", child_id(0)).Finish();
    case TypeKind::kMap:
      json.Text("type", "array");
      json.Json("items", ToAvroSchema(type, Format("k{}_v{}", child_id(0), child_id(1))));
      return json.Text("logicalType", "map").Finish();
    default:
      return JsonString(table::ToString(type));
  }
}

std::string FieldToAvro(const Field& field, std::set<std::string>& names) {
  std::string name = codec::ToAvroName(field.name);
  while (!names.insert(name).second) name += '_';
  JsonObject json;
  json.Text("name", name);
  if (field.required) {
    json.Json("type", TypeToAvro(field));
  } else {
    json.Json("type", Format(R"(["null",{}])", TypeToAvro(field))).Json("default", "null");
  }
  if (name != field.name) json.Text("iceberg-field-name", field.name);
  return json.Number("field-id", field.id).Finish();
}

const Field* FindExpected(const codec::AvroField& stored, const Type& expected) {
  const auto found = std::ranges::find_if(expected.children, [&](const Field& field) {
    return stored.id ? FieldId{*stored.id} == field.id : stored.name == field.name;
  });
  return found == expected.children.end() ? nullptr : &*found;
}

// Looks through a union with null, and through an array.
const std::vector<codec::AvroField>& RecordFields(const codec::AvroType& type) {
  if (type.kind == codec::AvroType::Kind::kRecord) return type.children;
  const codec::AvroType* inner = nullptr;
  for (const codec::AvroField& child : type.children) {
    if (child.type->kind == codec::AvroType::Kind::kNull) continue;
    if (inner != nullptr) throw Error(Code::kCorrupt, "a field has several types");
    inner = child.type.get();
  }
  if (inner == nullptr) throw Error(Code::kCorrupt, "a field that should be a record is not");
  return RecordFields(*inner);
}

}  // namespace

Type ManifestEntryType(const table::Schema& partition, int32_t format_version) {
  Type file = Struct({
      Required(Column::kFileContent, "content", Int()),
      Required(Column::kFilePath, "file_path", String()),
      Required(Column::kFileFormat, "file_format", String()),
      Required(Column::kPartition, "partition", Struct(partition.fields)),
      Required(Column::kRecordCount, "record_count", Long()),
      Required(Column::kFileSize, "file_size_in_bytes", Long()),
      Required(Column::kBlockSize, "block_size_in_bytes", Long()),
      Optional(Column::kColumnSizes, "column_sizes", ByColumn(117, Long())),
      Optional(Column::kValueCounts, "value_counts", ByColumn(119, Long())),
      Optional(Column::kNullCounts, "null_value_counts", ByColumn(121, Long())),
      Optional(Column::kNanCounts, "nan_value_counts", ByColumn(138, Long())),
      Optional(Column::kLowerBounds, "lower_bounds", ByColumn(126, Binary())),
      Optional(Column::kUpperBounds, "upper_bounds", ByColumn(129, Binary())),
      Optional(Column::kFileKey, "key_metadata", Binary()),
      Optional(Column::kSplitOffsets, "split_offsets", List(133, Long())),
      Optional(Column::kEqualityIds, "equality_ids", List(136, Int())),
      Optional(Column::kSortOrderId, "sort_order_id", Int()),
      Optional(Column::kFirstRowId, "first_row_id", Long()),
      Optional(Column::kReferencedDataFile, "referenced_data_file", String()),
      Optional(Column::kContentOffset, "content_offset", Long()),
      Optional(Column::kContentSize, "content_size_in_bytes", Long()),
  });
  if (format_version < 3) {
    Drop(file, {Column::kFirstRowId, Column::kContentOffset, Column::kContentSize});
  }
  if (format_version == 1) {
    Drop(file, {Column::kFileContent, Column::kEqualityIds, Column::kReferencedDataFile});
  } else {
    Drop(file, {Column::kBlockSize});
  }
  Type entry = Struct({
      Required(Column::kStatus, "status", Int()),
      Optional(Column::kSnapshotId, "snapshot_id", Long()),
      Optional(Column::kSequenceNumber, "sequence_number", Long()),
      Optional(Column::kFileSequenceNumber, "file_sequence_number", Long()),
      Required(Column::kDataFile, "data_file", std::move(file)),
  });
  if (format_version == 1) {
    Drop(entry, {Column::kSequenceNumber, Column::kFileSequenceNumber});
    SetRequired(entry, {Column::kSnapshotId}, true);
  }
  return entry;
}

Type ManifestFileType(int32_t format_version) {
  Type summary = Struct({
      Required(Column::kContainsNull, "contains_null", Boolean()),
      Optional(Column::kContainsNan, "contains_nan", Boolean()),
      Optional(Column::kLowerBound, "lower_bound", Binary()),
      Optional(Column::kUpperBound, "upper_bound", Binary()),
  });
  Type manifest = Struct({
      Required(Column::kManifestPath, "manifest_path", String()),
      Required(Column::kManifestLength, "manifest_length", Long()),
      Required(Column::kSpecId, "partition_spec_id", Int()),
      Required(Column::kManifestContent, "content", Int()),
      Required(Column::kManifestSequenceNumber, "sequence_number", Long()),
      Required(Column::kMinSequenceNumber, "min_sequence_number", Long()),
      Required(Column::kAddedSnapshotId, "added_snapshot_id", Long()),
      Required(Column::kAddedFiles, "added_files_count", Int()),
      Required(Column::kExistingFiles, "existing_files_count", Int()),
      Required(Column::kDeletedFiles, "deleted_files_count", Int()),
      Required(Column::kAddedRows, "added_rows_count", Long()),
      Required(Column::kExistingRows, "existing_rows_count", Long()),
      Required(Column::kDeletedRows, "deleted_rows_count", Long()),
      Optional(Column::kPartitions, "partitions", List(508, std::move(summary))),
      Optional(Column::kManifestKey, "key_metadata", Binary()),
      Optional(Column::kManifestFirstRowId, "first_row_id", Long()),
  });
  if (format_version < 3) Drop(manifest, {Column::kManifestFirstRowId});
  if (format_version == 1) {
    Drop(manifest,
         {Column::kManifestContent, Column::kManifestSequenceNumber, Column::kMinSequenceNumber});
    SetRequired(manifest,
                {Column::kAddedFiles, Column::kExistingFiles, Column::kDeletedFiles,
                 Column::kAddedRows, Column::kExistingRows, Column::kDeletedRows},
                false);
  }
  return manifest;
}

std::string ToAvroSchema(const Type& record, const std::string& name) {
  std::set<std::string> names;
  const std::string fields =
      JsonArray(record.children, [&](const Field& field) { return FieldToAvro(field, names); });
  return JsonObject().Text("type", "record").Text("name", name).Json("fields", fields).Finish();
}

int32_t DecimalBytes(int32_t precision) {
  table::Int128 highest = 0;
  for (int32_t i = 0; i < precision; ++i) highest = (highest * 10) + 9;
  return static_cast<int32_t>(table::ToBytes(highest, {.kind = TypeKind::kDecimal}).size());
}

std::vector<StoredField> MatchFields(const codec::AvroType& stored, const Type& expected,
                                     const std::vector<Column>& needed) {
  std::vector<StoredField> fields;
  for (const codec::AvroField& child : RecordFields(stored)) {
    StoredField& field = fields.emplace_back(StoredField{.type = child.type.get()});
    const Field* known = FindExpected(child, expected);
    if (known == nullptr) continue;
    field.column = static_cast<Column>(known->id);
    if (field.column == Column::kDataFile) {
      field.children = MatchFields(*child.type, known->type, needed);
    } else if (field.column == Column::kPartitions) {
      field.children = MatchFields(*child.type, known->type.children.front().type, needed);
    }
  }
  for (const Field& field : expected.children) {
    const auto column = static_cast<Column>(field.id);
    if (std::ranges::count(needed, column) >
        std::ranges::count(fields, column, &StoredField::column)) {
      throw Error(Code::kCorrupt, "it has no field \"{}\"", field.name);
    }
  }
  return fields;
}

}  // namespace tarn::iceberg
