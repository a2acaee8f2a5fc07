#pragma once

#include <memory>
#include <vector>

#include "source/postgres/catalog_image.h"
#include "source/postgres/relation.h"

namespace tarn::source::postgres {

// The chosen tables, by name: how each is keyed, stored and published, or why it cannot be.
std::vector<TableInfoPtr> DescribeTables(const CatalogImage& image, const TypeOptions& options);

// The same table under the name, and so the options, that it had. Null if it is no longer chosen.
TableInfoPtr DescribeAgain(CatalogImage image, const TypeOptions& options, const Relation& known);

}  // namespace tarn::source::postgres
