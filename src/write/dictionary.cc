#include "write/dictionary.h"

#include <arrow/array/array_nested.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <bitset>
#include <functional>
#include <string_view>

#include "table/arrow_schema.h"

namespace tarn::write {
namespace {

using table::TypeKind;

constexpr size_t kSlots = 256 << 10;  // So many more than the rows that few hashes collide.

bool RepeatsOften(const arrow::Array& array) {
  std::bitset<kSlots> seen;
  size_t values = 0;
  for (int64_t row = 0; row < std::min(array.length(), kDictionarySampleRows); ++row) {
    if (array.IsNull(row)) continue;
    seen.set(std::hash<std::string_view>()(table::ValueBytes(array, row)) % kSlots);
    ++values;
  }
  return seen.count() * 2 <= values;
}

void Choose(const table::Field& field, const arrow::Array& array,
            std::set<table::FieldId>& chosen) {
  const auto& children = field.type.children;
  if (field.type.kind == TypeKind::kStruct) {
    const auto& parent = dynamic_cast<const arrow::StructArray&>(array);
    for (int i = 0; i < parent.num_fields(); ++i) Choose(children[i], *parent.field(i), chosen);
  } else if (field.type.kind == TypeKind::kList) {
    Choose(children[0], *dynamic_cast<const arrow::ListArray&>(array).values(), chosen);
  } else if (field.type.kind == TypeKind::kMap) {
    const auto& map = dynamic_cast<const arrow::MapArray&>(array);
    Choose(children[0], *map.keys(), chosen);
    Choose(children[1], *map.items(), chosen);
  } else if (field.type.kind != TypeKind::kBoolean && RepeatsOften(array)) {
    chosen.insert(field.id);
  }
}

}  // namespace

std::set<table::FieldId> ChooseDictionaryFields(const table::Schema& schema,
                                                const arrow::RecordBatch& sample) {
  std::set<table::FieldId> chosen;
  for (int i = 0; i < sample.num_columns(); ++i) {
    Choose(schema.fields[i], *sample.column(i), chosen);
  }
  return chosen;
}

}  // namespace tarn::write
