#include "iceberg/partition.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "table/table.h"

namespace tarn::iceberg {

bool PartitionSpec::unpartitioned() const {
  return std::ranges::all_of(fields, [](const PartitionField& field) {
    return field.transform.kind == Transform::Kind::kVoid;
  });
}

void CheckSpec(const PartitionSpec& spec, const table::Schema& schema) {
  std::set<std::string> names;
  std::set<table::FieldId> ids;
  for (const PartitionField& field : spec.fields) {
    if (field.name.empty() || static_cast<int32_t>(field.id) < kFirstPartitionFieldId ||
        !names.insert(field.name).second || !ids.insert(field.id).second) {
      throw Error(Code::kInvalid, "partition field \"{}\" needs a name and an id of its own",
                  field.name);
    }
    if (field.transform.kind == Transform::Kind::kVoid) continue;
    const table::Field* source = table::FindColumn(schema.fields, field.source_id);
    if (source == nullptr) {
      throw Error(Code::kInvalid, "partition field \"{}\" has no source column", field.name);
    }
    if (!Accepts(field.transform, source->type)) {
      throw Error(Code::kInvalid, "cannot partition by {} of column \"{}\", whose type is {}",
                  ToString(field.transform), source->name, table::ToString(source->type));
    }
    const table::Field* namesake = schema.Find(field.name);
    if (namesake != nullptr && namesake != source) {
      throw Error(Code::kInvalid, "partition field \"{}\" has the name of a column; choose another",
                  field.name);
    }
  }
}

}  // namespace tarn::iceberg
