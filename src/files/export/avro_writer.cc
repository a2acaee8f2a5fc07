#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "base/error.h"
#include "codec/avro_file.h"
#include "files/export/writer.h"
#include "table/arrow_schema.h"

namespace tarn::files {
namespace {

using Json = nlohmann::ordered_json;
using Kind = table::TypeKind;

Json ToAvro(const table::Field& field);

Json Optional(const table::Field& field) { return Json::array({"null", ToAvro(field)}); }

Json Record(const std::string& name, const std::vector<table::Field>& fields) {
  Json members = Json::array();
  std::set<std::string> taken;
  for (const table::Field& field : fields) {
    std::string member = codec::ToAvroName(field.name);
    while (!taken.insert(member).second) member += '_';
    members.push_back({{"name", member}, {"type", Optional(field)}, {"default", nullptr}});
  }
  return {{"type", "record"}, {"name", name}, {"fields", std::move(members)}};
}

Json Logical(const char* type, const char* logical) {
  return {{"type", type}, {"logicalType", logical}};
}

Json ToAvro(const table::Field& field) {
  const table::Type& type = field.type;
  const std::string name = Format("t{}", static_cast<int32_t>(field.id));
  switch (type.kind) {
    case Kind::kDecimal:
      return {{"type", "bytes"},
              {"logicalType", "decimal"},
              {"precision", type.precision},
              {"scale", type.scale}};
    case Kind::kDate:
      return Logical("int", "date");
    case Kind::kTime:
      return Logical("long", "time-micros");
    case Kind::kTimestamp:  // Few readers know Avro's local timestamp.
    case Kind::kTimestampTz:
      return Logical("long", "timestamp-micros");
    case Kind::kUuid:
      return {
          {"type", "fixed"}, {"name", name}, {"size", table::kUuidBytes}, {"logicalType", "uuid"}};
    case Kind::kFixed:
    case Kind::kBinary:
      return "bytes";
    case Kind::kStruct:
      return Record(name, type.children);
    case Kind::kList:
      return {{"type", "array"}, {"items", Optional(type.children[0])}};
    case Kind::kMap:
      if (type.children[0].type.kind != Kind::kString) {
        throw Error(Code::kUnsupported,
                    "Avro's maps have text keys, and those of {} are not; cast them", field.name);
      }
      return {{"type", "map"}, {"values", Optional(type.children[1])}};
    default:
      return table::ToString(type);  // Avro has the same names for the rest.
  }
}

void Encode(const arrow::Array& values, int64_t row, const table::Type& type,
            codec::AvroEncoder& out) {
  if (!out.WritePresence(values.IsValid(row))) return;
  if (type.kind == Kind::kStruct) {
    const auto& members = static_cast<const arrow::StructArray&>(values);
    for (size_t i = 0; i < type.children.size(); ++i)
      Encode(*members.field(static_cast<int>(i)), row, type.children[i].type, out);
    return;
  }
  if (type.nested()) {
    const auto& lists = static_cast<const arrow::ListArray&>(values);
    const auto* maps = dynamic_cast<const arrow::MapArray*>(&values);
    if (lists.value_length(row) > 0) out.WriteLong(lists.value_length(row));
    for (int64_t i = lists.value_offset(row); i < lists.value_offset(row + 1); ++i) {
      if (maps != nullptr) out.WriteBytes(table::ValueBytes(*maps->keys(), i));
      Encode(maps != nullptr ? *maps->items() : *lists.values(), i, type.children.back().type, out);
    }
    return out.WriteLong(0);
  }
  if (type.kind == Kind::kBoolean)
    return out.WriteBoolean(static_cast<const arrow::BooleanArray&>(values).Value(row));
  const std::string_view bytes = table::ValueBytes(values, row);
  if (type.kind == Kind::kFloat || type.kind == Kind::kDouble || type.kind == Kind::kUuid)
    return out.WriteFixed(bytes);
  if (type.kind == Kind::kDecimal) return out.WriteBytes(std::string(bytes.rbegin(), bytes.rend()));
  if (type.kind >= Kind::kString) return out.WriteBytes(bytes);
  out.WriteLong(bytes.size() == sizeof(int32_t) ? values.data()->GetValues<int32_t>(1)[row]
                                                : values.data()->GetValues<int64_t>(1)[row]);
}

class AvroRows final : public Writer {
 public:
  explicit AvroRows(Output output)
      : output_(std::move(output)),
        file_(Record("row", output_.schema.fields).dump(), {}, output_.env.random) {}

  void Write(const arrow::RecordBatch& rows) override {
    const arrow::ArrayVector& columns = rows.columns();
    for (int64_t row = 0; row < rows.num_rows(); ++row) {
      codec::AvroEncoder& out = file_.StartRecord();
      for (size_t i = 0; i < columns.size(); ++i)
        Encode(*columns[i], row, output_.schema.fields[i].type, out);
    }
    output_.upload->Write(file_.Take());
  }

  void Finish() override {
    output_.upload->Write(file_.Finish());
    output_.upload->Finish();
  }

 private:
  Output output_;
  codec::AvroWriter file_;
};

}  // namespace

std::unique_ptr<Writer> MakeAvroWriter(Output output) {
  return std::make_unique<AvroRows>(std::move(output));
}

}  // namespace tarn::files
