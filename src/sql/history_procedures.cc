#include <algorithm>

#include "base/error.h"
#include "dialect/commands.h"
#include "sql/new_name.h"
#include "sql/procedures.h"
#include "sql/subject.h"
#include "storage/location.h"

namespace tarn::sql {
namespace {

using iceberg::Snapshot;
using iceberg::SnapshotId;

Rows MakeCurrent(const Subject& table, const Snapshot& snapshot, bool ancestor_only) {
  table.Alter(iceberg::SetCurrentSnapshot{snapshot.id, ancestor_only});
  return {MakeRow({IdOrNull(table.metadata().current_snapshot_id()), IdOrNull(snapshot.id)})};
}

Rows RollbackToSnapshot(Context& context, const Arguments& arguments) {
  const Subject table(context, arguments);
  return MakeCurrent(table, table.At(arguments.Number("snapshot_id")), true);
}

Rows RollbackToTimestamp(Context& context, const Arguments& arguments) {
  const Subject table(context, arguments);
  const int64_t time_ms = arguments.Number("timestamp") / 1000;
  for (const Snapshot* snapshot : table.metadata().Ancestors(&table.At({}))) {
    if (snapshot->timestamp_ms < time_ms) return MakeCurrent(table, *snapshot, true);
  }
  throw Error(Code::kNotFound,
              "no ancestor of the current snapshot of {} is older than that; its table `history` "
              "lists them",
              table.version.label);
}

Rows SetCurrentSnapshot(Context& context, const Arguments& arguments) {
  const auto id = arguments.Find<int64_t>("snapshot_id");
  const auto ref = arguments.Find<std::string>("ref");
  if (id.has_value() == ref.has_value()) {
    throw Error(Code::kInvalid, "set_current_snapshot takes snapshot_id or ref; give exactly one");
  }
  const Subject table(context, arguments);
  return MakeCurrent(table, table.At(id ? engine::AsOf(*id) : engine::AsOf(*ref)), false);
}

Rows FastForward(Context& context, const Arguments& arguments) {
  const Subject table(context, arguments);
  const iceberg::Metadata& metadata = table.metadata();
  const std::string& branch = arguments.Text("branch");
  const Snapshot& to = table.At(arguments.Text("to"));
  iceberg::PutRef put{.name = branch, .snapshot_id = to.id, .may_replace = true};
  std::optional<SnapshotId> before;
  if (const auto found = metadata.refs.find(branch); found != metadata.refs.end()) {
    const iceberg::Ref& ref = found->second;
    if (ref.tag) {
      throw Error(Code::kInvalid, "{} is a tag of {}; give a branch", branch, table.version.label);
    }
    if (std::ranges::count(metadata.Ancestors(&to), ref.snapshot_id, &Snapshot::id) == 0) {
      throw Error(Code::kInvalid,
                  "cannot fast-forward {0} of {1}: it is no ancestor of {2}; REPLACE BRANCH moves "
                  "it anyway",
                  branch, table.version.label, arguments.Text("to"));
    }
    before = ref.snapshot_id;
    put.max_ref_age_ms = ref.max_ref_age_ms;
    put.max_snapshot_age_ms = ref.max_snapshot_age_ms;
    put.min_snapshots_to_keep = ref.min_snapshots_to_keep;
  }
  table.Alter(put);
  return {MakeRow({branch, IdOrNull(before), IdOrNull(to.id)})};
}

Rows AncestorsOf(Context& context, const Arguments& arguments) {
  const Subject table(context, arguments);
  const auto id = arguments.Find<int64_t>("snapshot_id");
  Rows rows;
  for (const Snapshot* snapshot :
       table.metadata().Ancestors(id ? &table.At(*id) : table.metadata().current_snapshot())) {
    rows.push_back(MakeRow({IdOrNull(snapshot->id), snapshot->timestamp_ms}));
  }
  return rows;
}

Rows RegisterTable(Context& context, const Arguments& arguments) {
  const std::string& text = arguments.Text("table");
  const std::optional<TableName> name = context.Resolve(dialect::ParseName(text), true);
  if (!name) throw Error(Code::kInvalid, "{} is no name in the lake; give namespace.table", text);
  if (!arguments.dry_run) context.CheckAlone("register_table");
  context.CheckNamespace(name->space);
  if (const std::optional<Object> taken = context.transaction().Find(*name)) RefuseTaken(*taken);
  const std::string file = storage::NormalizeLocation(arguments.Text("metadata_file"));
  const iceberg::MetadataPtr metadata = arguments.dry_run
                                            ? catalog::MetadataFiles(context.lake().env).Read(file)
                                            : context.lake().catalog.RegisterTable(*name, file);
  const Snapshot* current = metadata->current_snapshot();
  const auto total = [&](const char* key) {
    const auto value =
        current != nullptr ? iceberg::FindInteger(current->summary, key) : std::nullopt;
    return value ? table::Literal(*value) : table::Literal();
  };
  return {MakeRow({IdOrNull(metadata->current_snapshot_id()), total("total-records"),
                   total("total-data-files")})};
}

}  // namespace

std::vector<Procedure> HistoryProcedures() {
  using enum table::TypeKind;
  const Parameter table{"table"};
  const Columns moved = {{"previous_snapshot_id", kLong}, {"current_snapshot_id", kLong}};
  return {
      {"rollback_to_snapshot", {table, {"snapshot_id", kLong}}, moved, RollbackToSnapshot},
      {"rollback_to_timestamp", {table, {"timestamp", kTimestampTz}}, moved, RollbackToTimestamp},
      {"set_current_snapshot",
       {table, {"snapshot_id", kLong, false}, {"ref", kString, false}},
       moved,
       SetCurrentSnapshot},
      {"fast_forward",
       {table, {"branch"}, {"to"}},
       {{"branch_updated", kString}, {"previous_ref", kLong}, {"updated_ref", kLong}},
       FastForward},
      {"ancestors_of",
       {table, {"snapshot_id", kLong, false}},
       {{"snapshot_id", kLong}, {"timestamp", kLong}},
       AncestorsOf},
      {"register_table",
       {table, {"metadata_file"}},
       {{"current_snapshot_id", kLong},
        {"total_records_count", kLong},
        {"total_data_files_count", kLong}},
       RegisterTable},
  };
}

}  // namespace tarn::sql
