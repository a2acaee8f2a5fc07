#pragma once

#include <cstdint>
#include <span>

#include "dml/table_writer.h"
#include "dml/target.h"
#include "dml/workspace.h"
#include "scan/position_deletes.h"

// The rows that a statement leaves in the files it deletes from. `earlier` reads the deletes that
// those files had before.
namespace tarn::dml {

// How many files may be read at once.
size_t CountReaders(const Workspace& workspace);

// Opens the data file only if it has equality deletes or no row count. Ignores `file.whole`.
int64_t CountSurvivors(const Workspace& workspace, const FileDeletes& file,
                       scan::PositionDeletes& earlier);

// Copies them, with their lineage if the writer's schema has it, and finishes `writer`. Returns all
// new files. A large file that suits the table as it is becomes a file of its own, and so keeps its
// narrow bounds. The others join the rows that `writer` has.
DataFiles RewriteSurvivors(Workspace& workspace, std::span<const FileDeletes> files,
                           scan::PositionDeletes& earlier, TableWriter& writer);

}  // namespace tarn::dml
