#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "table/predicate.h"
#include "table/scan_task.h"
#include "table/schema.h"

namespace tarn::table {

// One unchanging version of a table in any format. Safe from any thread.
class Table {
 public:
  virtual ~Table() = default;

  virtual const Schema& schema() const = 0;
  // Differs between any two tables or versions.
  virtual std::string Identity() const = 0;
  // For planning only. It costs no request, and may be wrong.
  virtual std::optional<int64_t> EstimateRows() const = 0;
  // A task for each file that may hold a row matching `filter`.
  virtual std::vector<ScanTask> PlanScan(const Predicate& filter) const = 0;
  // True only if metadata proves that every row of `task`, which PlanScan(filter) gave, matches.
  virtual bool MustMatch(const Predicate& filter, const ScanTask& /*task*/) const {
    return filter.op == Predicate::Op::kTrue;
  }
  // Whether a scan may ask for the fields of LineageSchema().
  virtual bool HasLineage() const { return false; }

  // Each of these is exact, and is absent or empty where it is not cheap.
  virtual std::optional<int64_t> CountFiles() const { return std::nullopt; }  // Data files.
  virtual std::optional<int64_t> CountRows() const { return std::nullopt; }
  // What holds for all data files together, deleted rows included. Bounds may be loose.
  virtual std::map<FieldId, ColumnStats> Statistics() const { return {}; }
};

// Looks through structs. Null for a field below a list or a map, which has no single value in a
// row.
const Field* FindColumn(const std::vector<Field>& fields, FieldId id);

// False only if the statistics prove that no row of `file` matches.
bool MayMatch(const Predicate& filter, const Schema& schema, const DataFile& file);

}  // namespace tarn::table
