#include <algorithm>
#include <set>
#include <utility>

#include "base/error.h"
#include "iceberg/table_commit.h"

namespace tarn::iceberg {
namespace {

template <typename Items>
int32_t NextId(const Items& items, int32_t first) {
  for (const auto& item : items) {
    if (item.id == INT32_MAX)
      throw Error(Code::kCorrupt, "the table's metadata has run out of ids");
    first = std::max(first, item.id + 1);
  }
  return first;
}

// The ids of the fields do not count, as in Iceberg Java.
bool SameField(const PartitionField& left, const PartitionField& right) {
  return left.source_id == right.source_id && left.name == right.name &&
         left.transform == right.transform;
}

// The requirement of the same kind that `base` meets.
struct Restater {
  const Metadata& base;

  Requirement operator()(const AssertCreate& /*unused*/) const { return AssertCreate{}; }
  Requirement operator()(const AssertTableUuid& /*unused*/) const {
    return AssertTableUuid{base.uuid};
  }
  Requirement operator()(const AssertRefSnapshotId& wanted) const {
    const auto ref = base.refs.find(wanted.ref);
    if (ref == base.refs.end()) return AssertRefSnapshotId{.ref = wanted.ref};
    return AssertRefSnapshotId{.ref = wanted.ref, .snapshot_id = ref->second.snapshot_id};
  }
  Requirement operator()(const AssertLastAssignedFieldId& /*unused*/) const {
    return AssertLastAssignedFieldId{base.last_column_id};
  }
  Requirement operator()(const AssertCurrentSchemaId& /*unused*/) const {
    return AssertCurrentSchemaId{base.current_schema_id};
  }
  Requirement operator()(const AssertDefaultSpecId& /*unused*/) const {
    return AssertDefaultSpecId{base.default_spec_id};
  }
  Requirement operator()(const AssertLastAssignedPartitionId& /*unused*/) const {
    return AssertLastAssignedPartitionId{base.last_partition_id};
  }
  Requirement operator()(const AssertDefaultSortOrderId& /*unused*/) const {
    return AssertDefaultSortOrderId{base.default_sort_order_id};
  }
};

}  // namespace

void UseSchema(const table::Schema& schema, const Metadata& base, TableCommit& commit) {
  const auto same = std::ranges::find(base.schemas, schema, &SchemaVersion::schema);
  const int32_t id = same != base.schemas.end() ? same->id : NextId(base.schemas, 0);
  if (same == base.schemas.end()) commit.updates.emplace_back(AddSchema{id, schema});
  commit.updates.emplace_back(SetCurrentSchema{id});
}

void UseSpec(const std::vector<PartitionField>& fields, const Metadata& base, TableCommit& commit) {
  const auto same = std::ranges::find_if(base.specs, [&](const PartitionSpec& spec) {
    return std::ranges::equal(spec.fields, fields, SameField);
  });
  const int32_t id = same != base.specs.end() ? same->id : NextId(base.specs, 0);
  if (same == base.specs.end()) commit.updates.emplace_back(AddSpec{{id, fields}});
  commit.updates.emplace_back(SetDefaultSpec{id});
}

void UseSortOrder(const std::vector<SortField>& fields, const Metadata& base, TableCommit& commit) {
  const auto same = std::ranges::find_if(base.sort_orders, [&](const SortOrder& order) {
    return fields.empty() ? order.id == 0 : order.fields == fields;
  });
  int32_t id = 0;
  if (same != base.sort_orders.end()) {
    id = same->id;
  } else {
    if (!fields.empty()) id = NextId(base.sort_orders, 1);
    commit.updates.emplace_back(AddSortOrder{{id, fields}});
  }
  commit.updates.emplace_back(SetDefaultSortOrder{id});
}

TableCommit Combine(const std::vector<TableCommit>& steps, const Metadata* base) {
  TableCommit all{.table = steps.at(0).table};
  if (base == nullptr) all.requirements.emplace_back(AssertCreate{});
  std::set<std::pair<size_t, std::string>> stated;
  for (const TableCommit& step : steps) {
    all.updates.insert(all.updates.end(), step.updates.begin(), step.updates.end());
    if (base == nullptr) continue;
    for (const Requirement& requirement : step.requirements) {
      const auto* of_ref = std::get_if<AssertRefSnapshotId>(&requirement);
      if (stated.emplace(requirement.index(), of_ref != nullptr ? of_ref->ref : "").second) {
        all.requirements.push_back(std::visit(Restater{*base}, requirement));
      }
    }
  }
  return all;
}

}  // namespace tarn::iceberg
