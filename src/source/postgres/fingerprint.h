#pragma once

#include <functional>
#include <string>

#include "source/postgres/catalog_image.h"
#include "source/postgres/relation.h"
#include "source/source.h"

namespace tarn::source::postgres {

// What the table's rows rest on besides the log, as versioned JSON.
std::string Fingerprint(const CatalogImage& image, const Relation& relation);

Oid TableOf(const std::string& fingerprint);
bool HasLeafOf(const std::string& fingerprint, const Relation& other);
Renames FindRenames(const std::string& before, const Relation& now);

// `now`, with the earlier forms that a stream at `position` may still bring. It had `before` at the
// last look, and `head` is at or after what it shows.
TableInfoPtr WithPast(const std::string& before, const TableInfoPtr& now, Position position,
                      Position head);

// `now` is from WithPast(). `all_in_log` says whether the log carries every row of a partition that
// `before` lacks.
Drift CompareFingerprints(const std::string& before, const Relation& now,
                          const std::function<bool(Oid)>& all_in_log);

}  // namespace tarn::source::postgres
