#include "mirror/reshape.h"

#include <arrow/array/array_base.h>

#include <algorithm>
#include <span>

#include "base/error.h"
#include "iceberg/schema_json.h"
#include "iceberg/schema_rules.h"
#include "mirror/layout.h"

namespace tarn::mirror {
namespace {

// The earlier table as it would be if the change had left its key alone.
source::TableInfo WithSameKey(std::span<const table::Field> before,
                              const source::Reshape& reshape) {
  const source::TableInfo& now = *reshape.table;
  source::TableInfo earlier;
  earlier.unique_key = now.unique_key;
  for (const table::Field& field : before) {
    earlier.columns.push_back({field.name, field.type, !now.unique_key});
  }
  for (size_t i = 0; i < now.columns.size(); ++i) {
    const int origin = reshape.origins[i].column;
    if (origin >= 0 && origin < std::ssize(before)) {
      earlier.columns[origin].key = now.columns[i].key;
    } else if (origin >= 0 || (now.columns[i].key && now.unique_key)) {
      return {};
    }
  }
  return earlier;
}

void CheckPartitioning(const iceberg::Metadata& lake, const table::Schema& schema) {
  iceberg::Metadata next{.schemas = {{.schema = schema}},
                         .specs = lake.specs,
                         .default_spec_id = lake.default_spec_id};
  try {
    iceberg::CheckSchema(schema);
    iceberg::CheckSpecsFit(next);
  } catch (const Error& error) {
    throw Error(Code::kCorrupt, "{}", error.what());
  }
}

}  // namespace

ReshapePlan PlanReshape(const TableRecord& record, const iceberg::Metadata& lake,
                        const source::Reshape& reshape, OwnColumns own) {
  const source::TableInfo& now = *reshape.table;
  const table::Schema old = iceberg::ParseSchema(record.copy.schema);
  const size_t old_count = old.fields.size() - std::min(own.count(), old.fields.size());
  const std::span<const table::Field> before = std::span(old.fields).first(old_count);
  if (ShapeOf(WithSameKey(before, reshape), own) != record.shape) {
    throw Error(Code::kCorrupt, "its key changed too");
  }

  ReshapePlan plan{.last_field_id = std::max(record.copy.last_field_id,
                                             static_cast<int32_t>(lake.last_column_id)),
                   .rekeys = !now.unique_key};
  for (size_t i = 0; i < now.columns.size(); ++i) {
    const source::Column& column = now.columns[i];
    const source::Origin& origin = reshape.origins[i];
    if (origin.column == source::Origin::kAdded) {
      AssignIds(
          plan.schema.fields.emplace_back(table::Field{.name = column.name, .type = column.type}),
          plan.last_field_id);
      if (!origin.fill || origin.fill->IsNull(0)) continue;
      plan.fills.resize(now.columns.size());
      plan.fills[i] = origin.fill;
      continue;
    }
    table::Field& field = plan.schema.fields.emplace_back(before[origin.column]);
    field.name = column.name;
    if (const table::Field* stored = lake.schema().Find(field.id)) field.doc = stored->doc;
    if (ToString(field.type) == ToString(column.type)) continue;
    if (field.type.nested() || !iceberg::CanPromote(field.type, column.type)) {
      throw Error(Code::kCorrupt, "stored values of type {} cannot be read as {}",
                  ToString(field.type), ToString(column.type));
    }
    field.type = column.type;
    plan.rekeys |= column.key;
  }
  std::ranges::copy(std::span(old.fields).subspan(old_count),
                    std::back_inserter(plan.schema.fields));
  CheckPartitioning(lake, plan.schema);
  return plan;
}

std::string ExclusionProblem(const TableRecord& record, const source::TableInfo& now,
                             const source::Exclusions& exclusions, const source::Renames& renames) {
  const auto explain = [](const std::string& old, const std::string& suspect) {
    return Format(
        "its excluded column {0} is gone or has moved, and column {1} may hold its values; exclude "
        "{1} too, or accept it with ALTER MIRROR ... RESYNC TABLE",
        old, suspect);
  };
  const std::set<std::string> excluded = exclusions.Of(now.schema, now.table);
  for (const auto& [name, old] : renames) {
    if (excluded.contains(old)) return explain(old, name);
  }
  const auto gone = std::ranges::find_if(record.excluded, [&](const std::string& name) {
    return !now.excluded.contains(name) && excluded.contains(name);
  });
  const auto added = std::ranges::find_if(now.columns, [&](const source::Column& column) {
    return !record.columns.contains(column.name) && !record.excluded.contains(column.name);
  });
  return gone == record.excluded.end() || added == now.columns.end() ? ""
                                                                     : explain(*gone, added->name);
}

}  // namespace tarn::mirror
