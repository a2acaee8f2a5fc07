#pragma once

#include "source/changes.h"
#include "source/mysql/shape.h"
#include "source/mysql/statements.h"

namespace tarn::source::mysql {

// The table after a statement that edits its columns, renames it or drops it. The mirror's name for
// it stays. Throws Code::kConflict, saying why, if the stored rows cannot be carried over.
Reshape Alter(const Table& before, const Effect& effect, SqlMode mode, const TypeOptions& options);

}  // namespace tarn::source::mysql
