#include "sql/subject.h"

#include <utility>

#include "base/error.h"
#include "iceberg/definition_change.h"
#include "sql/job_guard.h"

namespace tarn::sql {

Subject::Subject(Context& context, const Arguments& arguments)
    : context(context),
      dry_run(arguments.dry_run),
      object(context.Require(arguments.Text("table"))),
      version(context.Open(object)) {}

const iceberg::Snapshot& Subject::At(const engine::AsOf& as_of) const {
  const iceberg::Snapshot* snapshot = ReadAt(version, as_of)->snapshot();
  if (snapshot == nullptr) {
    throw Error(Code::kNotFound, "{} has no current snapshot", version.label);
  }
  return *snapshot;
}

void Subject::Alter(const iceberg::Alteration& alteration) const {
  if (object.kind == Object::Kind::kTable) {
    CheckNoJobWrites(context.lake(), object.name, version.metadata.get());
  }
  auto change = iceberg::AlterTable(version.env, object.name, {alteration}, metadata());
  if (dry_run) return;
  context.CheckWritable();
  context.Stage(object, std::move(change));
}

maintenance::Work StartWork(Context& context, const Arguments& arguments, const char* procedure) {
  const Subject table(context, arguments);
  if (table.object.kind != Object::Kind::kTable) {
    throw Error(
        Code::kUnsupported,
        "{} is found by its folder, where a newer version may go unseen, so {} is not safe "
        "on it; run it in the catalog that owns the table, or use register_table if none does",
        table.version.label, procedure);
  }
  if (!arguments.dry_run) {
    context.CheckWritable();
    context.CheckAlone(procedure);
    context.transaction().ReleasePins();  // Those of queries in its arguments.
  }
  return {.lake = context.lake(),
          .table = table.object.name,
          .dry_run = arguments.dry_run,
          .stop = context.stop()};
}

}  // namespace tarn::sql
