#pragma once

#include <map>
#include <string>

#include "iceberg/metadata.h"
#include "table/schema.h"

// Each check throws Code::kInvalid, naming the column.
namespace tarn::iceberg {

// Ids are positive and distinct, and so are the names within a struct. Identifier fields exist.
void CheckSchema(const table::Schema& schema);

// The current spec has its columns, and no field of any spec has the name of a column other than
// its source. Iceberg Java cannot load a table that breaks this.
void CheckSpecsFit(const Metadata& metadata);

// Whether values stored as `from` can be read as `to`. What a nested type holds is not looked at.
bool CanPromote(const table::Type& from, const table::Type& to);

// Every field by its path, with dots between the parts. Iceberg Java needs these to be distinct.
std::multimap<std::string, const table::Field*> FieldsByFullName(const table::Schema& schema);

// Files written for the table so far can be read with `next`: columns are only added as optional
// ones with new ids, dropped, renamed, moved among their siblings, promoted or made optional.
void CheckEvolution(const Metadata& metadata, const table::Schema& next);

// The part of that which manifests need: columns that specs use are at most promoted.
void CheckPartitionSources(const Metadata& metadata, const table::Schema& next);

}  // namespace tarn::iceberg
