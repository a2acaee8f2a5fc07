#pragma once

#include <map>
#include <set>

#include "dml/partitioner.h"
#include "dml/target.h"
#include "dml/workspace.h"
#include "scan/position_deletes.h"

// Each of these deletes from `target` the rows that an overwrite replaces. It reads only the files
// whose metadata leaves open which of their rows those are.
namespace tarn::dml {

using Partitions = std::set<Tuple, TupleLess>;

// The rows with all of these values, NULL included.
void DeleteValues(const Workspace& workspace,
                  const std::map<table::FieldId, table::Literal>& values,
                  scan::PositionDeletes& earlier, Target& target);

// The rows that the current spec would put in `partitions`, whichever spec they were written with.
void DeletePartitions(const Workspace& workspace, const Partitions& partitions,
                      scan::PositionDeletes& earlier, Target& target);

}  // namespace tarn::dml
