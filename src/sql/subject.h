#pragma once

#include "iceberg/alteration.h"
#include "maintenance/work.h"
#include "sql/procedures.h"

namespace tarn::sql {

// The table that a call's argument `table` names: one of the lake's, or a linked one.
struct Subject {
  Subject(Context& context, const Arguments& arguments);

  const iceberg::Metadata& metadata() const { return *version.metadata; }
  const iceberg::Snapshot& At(const engine::AsOf& as_of) const;

  // Stages the change, unless the run is dry. Code::kDenied if a mirror writes the table.
  void Alter(const iceberg::Alteration& alteration) const;

  Context& context;
  bool dry_run;
  Object object;
  TableVersion version;
};

// For a procedure that commits by itself, and so only to the lake's own tables.
maintenance::Work StartWork(Context& context, const Arguments& arguments, const char* procedure);

}  // namespace tarn::sql
