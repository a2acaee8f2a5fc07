#include "iceberg/definition_change.h"

#include <algorithm>
#include <functional>
#include <set>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "iceberg/draft.h"
#include "iceberg/paths.h"
#include "iceberg/property_rules.h"
#include "iceberg/schema_rules.h"
#include "iceberg/snapshot_change.h"

namespace tarn::iceberg {
namespace {

// A commit that was worked out once, and what it rests on beyond its requirements.
struct Plan {
  TableCommit commit;
  std::optional<SnapshotId> empty_snapshot;
  std::optional<std::string> new_uuid;                      // Of a table that it creates.
  std::optional<std::string> name_mapping;                  // As it was, if the commit sets it.
  std::map<std::string, std::set<SnapshotId>> left_behind;  // The history of each branch it moves.
};

class DefinitionChange final : public Change {
 public:
  explicit DefinitionChange(Plan plan) : plan_(std::move(plan)) {}

  const TableName& table() const override { return plan_.commit.table; }

  void CheckConflicts(const storage::Env& /*env*/, const Metadata* latest) const override {
    const std::string name = ToString(table());
    if (plan_.new_uuid) {
      if (latest != nullptr) throw Error(Code::kExists, "table {} already exists", name);
      return;
    }
    if (latest == nullptr) throw Error(Code::kNotFound, "table {} does not exist", name);
    if (!CanApply(plan_.commit, latest) || !StillFits(*latest)) {
      throw Error(Code::kConflict, "another writer changed table {} first; try again", name);
    }
  }

  TableCommit Prepare(const storage::Env& env, const Metadata* latest,
                      std::vector<std::string>& written) const override {
    TableCommit commit = plan_.commit;
    if (plan_.empty_snapshot) {
      commit.updates.insert(commit.updates.begin(), MakeEmptySnapshot(env, *latest, written));
    }
    return commit;
  }

  // That the table looks as wanted would prove nothing: another writer may have wanted the same.
  bool IsIn(const Metadata& latest) const override {
    return plan_.new_uuid == latest.uuid ||
           (plan_.empty_snapshot && latest.FindSnapshot(*plan_.empty_snapshot) != nullptr);
  }

 private:
  bool StillFits(const Metadata& latest) const {
    if (plan_.name_mapping && latest.Property(kNameMappingProperty) != plan_.name_mapping) {
      return false;
    }
    // The head may be the same, yet made again by its transaction on top of another's snapshot.
    for (const auto& [branch, history] : plan_.left_behind) {
      for (const Snapshot* snapshot : latest.Ancestors(latest.FindHead(branch))) {
        if (!history.contains(snapshot->id)) return false;
      }
    }
    return std::ranges::all_of(plan_.commit.updates, [&](const Update& update) {
      if (const auto* upgrade = std::get_if<UpgradeFormatVersion>(&update)) {
        return upgrade->version >= latest.format_version;
      }
      const auto* set = std::get_if<SetSnapshotRef>(&update);
      return set == nullptr || set->ref.snapshot_id == plan_.empty_snapshot ||
             latest.FindSnapshot(set->ref.snapshot_id) != nullptr;
    });
  }

  AddSnapshot MakeEmptySnapshot(const storage::Env& env, Metadata metadata,
                                std::vector<std::string>& written) const {
    metadata.refs.clear();
    const SnapshotChange append(
        {.table = table(), .snapshot_id = *plan_.empty_snapshot, .operation = "append"});
    const TableCommit commit = append.Prepare(env, &metadata, written);
    const auto add = std::ranges::find_if(commit.updates, [](const Update& update) {
      return std::holds_alternative<AddSnapshot>(update);
    });
    TARN_CHECK(add != commit.updates.end());
    return std::get<AddSnapshot>(*add);
  }

  Plan plan_;
};

void CheckFullNames(const table::Schema& schema) {
  const auto names = FieldsByFullName(schema);
  const auto twice =
      std::ranges::adjacent_find(names, {}, [](const auto& entry) { return entry.first; });
  if (twice == names.end()) return;
  throw Error(Code::kInvalid, "\"{}\" would name both a column and a nested field; rename one",
              twice->first);
}

// The schema, the spec and the order are each checked against the others, so each rests on all.
void PlanShape(const Draft& draft, bool all, TableCommit& commit) {
  const Metadata& base = draft.base;
  const size_t before = commit.updates.size();
  if (all || draft.schema != base.schema()) {
    CheckFullNames(draft.schema);
    UseSchema(draft.schema, base, commit);
  }
  if (all || draft.partitioning != base.spec().fields) UseSpec(draft.partitioning, base, commit);
  if (all || draft.order != base.sort_order().fields) UseSortOrder(draft.order, base, commit);
  if (commit.updates.size() == before || base.schemas.empty()) return;
  commit.requirements.insert(
      commit.requirements.end(),
      {AssertCurrentSchemaId{base.current_schema_id},
       AssertLastAssignedFieldId{base.last_column_id}, AssertDefaultSpecId{base.default_spec_id},
       AssertLastAssignedPartitionId{base.last_partition_id},
       AssertDefaultSortOrderId{base.default_sort_order_id}});
}

void PlanSettings(const Draft& draft, Plan& plan) {
  const Metadata& base = draft.base;
  std::vector<Update>& updates = plan.commit.updates;
  if (draft.format_version != base.format_version) {
    updates.emplace_back(UpgradeFormatVersion{draft.format_version});
    if (base.uuid.empty() && !plan.new_uuid) updates.emplace_back(AssignUuid{draft.random.Uuid()});
  }
  if (draft.location != base.location) updates.emplace_back(SetLocation{draft.location});
  RemoveProperties remove;
  for (const auto& [key, value] : base.properties) {
    if (!draft.properties.contains(key)) remove.keys.push_back(key);
  }
  SetProperties set;
  for (const auto& [key, value] : draft.properties) {
    if (base.Property(key) != value) set.values.emplace(key, value);
  }
  if (set.values.contains(kNameMappingProperty)) {
    plan.name_mapping = base.Property(kNameMappingProperty);
  }
  if (!remove.keys.empty()) updates.emplace_back(std::move(remove));
  if (!set.values.empty()) updates.emplace_back(std::move(set));
}

bool SameRef(const Ref& left, const Ref& right) {
  const auto parts = [](const Ref& ref) {
    return std::tie(ref.snapshot_id, ref.tag, ref.max_ref_age_ms, ref.max_snapshot_age_ms,
                    ref.min_snapshots_to_keep);
  };
  return parts(left) == parts(right);
}

void LeaveBehind(const Metadata& base, const std::string& branch, Plan& plan) {
  std::set<SnapshotId>& history = plan.left_behind[branch];
  for (const Snapshot* snapshot : base.Ancestors(base.FindHead(branch)))
    history.insert(snapshot->id);
}

// The rows that a replaced table loses must be those that the statement saw.
void PlanEmptyMain(const Metadata& base, Plan& plan) {
  const std::string branch(kMainBranch);
  plan.commit.requirements.emplace_back(AssertRefSnapshotId{branch, base.current_snapshot_id()});
  plan.commit.updates.emplace_back(RemoveSnapshotRef{branch});
  LeaveBehind(base, branch, plan);
}

void PlanRefs(const Draft& draft, Plan& plan) {
  const Metadata& base = draft.base;
  TableCommit& commit = plan.commit;
  for (const auto& [name, old] : base.refs) {
    const auto now = draft.refs.find(name);
    if (now != draft.refs.end() && SameRef(now->second, old)) continue;
    commit.requirements.emplace_back(AssertRefSnapshotId{name, old.snapshot_id});
    if (now == draft.refs.end()) {
      commit.updates.emplace_back(RemoveSnapshotRef{name});
      continue;
    }
    commit.updates.emplace_back(SetSnapshotRef{name, now->second});
    if (!old.tag && now->second.snapshot_id != old.snapshot_id) LeaveBehind(base, name, plan);
  }
  for (const auto& [name, ref] : draft.refs) {
    if (base.refs.contains(name)) continue;
    commit.requirements.emplace_back(AssertRefSnapshotId{.ref = name});
    commit.updates.emplace_back(SetSnapshotRef{name, ref});
  }
  plan.empty_snapshot = draft.empty_snapshot;
}

// Finds now what would fail at the commit.
void Rehearse(const Plan& plan, const Metadata* base) {
  TableCommit commit = plan.commit;
  std::erase_if(commit.updates, [&](const Update& update) {
    const auto* set = std::get_if<SetSnapshotRef>(&update);
    return set != nullptr && set->ref.snapshot_id == plan.empty_snapshot;
  });
  Apply(commit, base, 0);
}

void NamingTable(std::string_view verb, const TableName& table, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    throw Error(error.code(), "cannot {} table {}: {}", verb, ToString(table), error.what());
  }
}

}  // namespace

Draft::Draft(const Metadata& from, Random& random)
    : base(from),
      random(random),
      format_version(from.format_version),
      location(from.location),
      schema(from.schemas.empty() ? table::Schema() : from.schema()),
      last_column_id(from.last_column_id),
      partitioning(from.specs.empty() ? std::vector<PartitionField>() : from.spec().fields),
      last_partition_id(from.last_partition_id),
      order(from.sort_orders.empty() ? std::vector<SortField>() : from.sort_order().fields),
      properties(from.properties),
      refs(from.refs) {}

std::unique_ptr<Change> DefineTable(const storage::Env& env, const TableName& table,
                                    const TableDefinition& definition, const Metadata* base) {
  const Metadata nothing{.sort_orders = {}};
  Draft draft(base != nullptr ? *base : nothing, env.random);
  Plan plan{.commit = {.table = table}};
  if (base == nullptr) {
    plan.new_uuid = env.random.Uuid();
    plan.commit.requirements.emplace_back(AssertCreate{});
    plan.commit.updates.emplace_back(AssignUuid{*plan.new_uuid});
  } else {
    plan.commit.requirements.emplace_back(AssertTableUuid{base->uuid});
    PlanEmptyMain(*base, plan);
  }
  NamingTable(base != nullptr ? "replace" : "create", table, [&] {
    draft.location = TrimSlashes(definition.location);
    DefineFormatVersion(draft, definition.properties, base == nullptr);
    DefineColumns(draft, definition);
    DefinePartitioning(draft, definition.partitioning);
    Alter(draft, SetOrder{definition.order});
    if (base != nullptr) FollowColumns(draft, base->schema());
    DefineProperties(draft, definition.properties);
    PlanSettings(draft, plan);
    PlanShape(draft, true, plan.commit);
  });
  Rehearse(plan, base);
  return std::make_unique<DefinitionChange>(std::move(plan));
}

std::unique_ptr<Change> AlterTable(const storage::Env& env, const TableName& table,
                                   const std::vector<Alteration>& alterations,
                                   const Metadata& base) {
  Draft draft(base, env.random);
  Plan plan{.commit = {.table = table, .requirements = {AssertTableUuid{base.uuid}}}};
  NamingTable("alter", table, [&] {
    for (const Alteration& alteration : alterations) {
      const table::Schema before = draft.schema;
      std::visit([&](const auto& one) { Alter(draft, one); }, alteration);
      if (draft.schema != before) FollowColumns(draft, before);
    }
    PlanSettings(draft, plan);
    PlanShape(draft, false, plan.commit);
    PlanRefs(draft, plan);
  });
  if (plan.commit.updates.empty()) return nullptr;
  Rehearse(plan, &base);
  return std::make_unique<DefinitionChange>(std::move(plan));
}

}  // namespace tarn::iceberg
