#include "sql/agreement.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "iceberg/definition_change.h"

namespace tarn::sql {
namespace {

using table::TypeKind;

// ClickHouse has one type for both kinds of timestamp, and one for text and bytes.
TypeKind Family(TypeKind kind) {
  if (kind == TypeKind::kTimestampTz) return TypeKind::kTimestamp;
  return kind == TypeKind::kBinary ? TypeKind::kString : kind;
}

bool IsSame(const table::Field& left, const table::Field& right) {
  const table::Type& a = left.type;
  const table::Type& b = right.type;
  return ToLower(left.name) == ToLower(right.name) && Family(a.kind) == Family(b.kind) &&
         a.precision == b.precision && a.scale == b.scale && a.length == b.length &&
         std::ranges::equal(a.children, b.children, IsSame);
}

std::string Describe(const std::vector<table::Field>& fields, size_t index) {
  if (index >= fields.size()) return "absent";
  return Format("{} {}", fields[index].name, table::ToString(fields[index].type));
}

// Empty if there is none.
std::string FindDifference(const iceberg::TableDefinition& given, const iceberg::Metadata& table) {
  const std::vector<table::Field>& fields = table.schema().fields;
  if (!given.columns.empty() && !std::ranges::equal(given.columns, fields, IsSame)) {
    const auto index = static_cast<size_t>(
        std::ranges::mismatch(given.columns, fields, IsSame).in2 - fields.begin());
    return Format("its column {} is {}, not {}", index + 1, Describe(fields, index),
                  Describe(given.columns, index));
  }
  const auto same_term = [&](const auto& wanted, const auto& field) {
    return iceberg::FindColumn(table.schema(), wanted.term.column).id == field.source_id &&
           wanted.term.transform == field.transform;
  };
  if (!given.partitioning.empty() &&
      !std::ranges::equal(given.partitioning, table.spec().fields, same_term)) {
    return "it is partitioned otherwise";
  }
  if (!given.order.empty() &&
      !std::ranges::equal(given.order, table.sort_order().fields, same_term)) {
    return "it is sorted otherwise";
  }
  for (const auto& [key, value] : given.properties) {
    const auto stored =
        key == "format-version" ? std::to_string(table.format_version) : table.Property(key);
    if (stored != value) return Format("its property {} differs", key);
  }
  return "";
}

}  // namespace

void CheckAgrees(const iceberg::TableDefinition& given, const TableVersion& existing) {
  const std::string difference = FindDifference(given, *existing.metadata);
  if (difference.empty()) return;
  throw Error(Code::kInvalid,
              "cannot link {} to the table that is there already: {}; leave out the columns and "
              "clauses to take the table as it is",
              existing.label, difference);
}

}  // namespace tarn::sql
