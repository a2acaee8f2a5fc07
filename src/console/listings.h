#pragma once

#include <string>
#include <vector>

#include "auth/access.h"
#include "base/json_fields.h"
#include "catalog/lake.h"
#include "engine/engine.h"

namespace tarn::console {

// What the page asks for again and again. None of it is a statement, so none is in the query log,
// and each call checks the grants that SQL would. Safe from any thread.
class Listings {
 public:
  Listings(const catalog::Lake& lake, engine::Engine& engine);

  json::Json Readable(const auth::Access& access) const;  // The names of system tables.
  // A system table that describes jobs, as a JsonResult. If `first` is not empty, it has only the
  // rows whose first column is that.
  json::Json Jobs(const auth::Access& access, const std::string& table,
                  const std::string& first) const;

  // The names that the user sees in the lake's own catalog. It loads no table.
  json::Json Tables(const auth::Access& access) const;
  // For each `space` and `name`, the totals of its current snapshot. They are null for what is no
  // Iceberg table, has no snapshot, or cannot be read.
  json::Json Summaries(const auth::Access& access, const json::Json& names) const;

 private:
  const catalog::Lake& lake_;
  engine::Engine& engine_;
  const std::vector<engine::SystemTable> system_tables_;
};

}  // namespace tarn::console
