#pragma once

#include "catalog/lake.h"
#include "sql/transaction.h"

// Tables, views and linked tables share one name space, in which case does not count.
namespace tarn::sql {

[[noreturn]] void RefuseTaken(const Object& taken);

// For use inside state::Definitions::Edit(), whose lock shuts out every commit. Code::kExists if
// `name` is taken now.
void CheckFree(const catalog::Lake& lake, const state::DefinitionMap& all, const TableName& name);

// Stores a view or a linked table. With `replace`, one of the same kind may be there. A name that
// has been taken meanwhile is Code::kConflict.
void StoreDefinition(const catalog::Lake& lake, const Object& object,
                     const state::Definition& definition, bool replace);

}  // namespace tarn::sql
