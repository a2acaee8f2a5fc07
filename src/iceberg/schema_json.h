#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "table/scan_task.h"
#include "table/schema.h"

// The spec's JSON forms. Parsing throws Code::kCorrupt, or Code::kUnsupported for an unknown type.
namespace tarn::iceberg {

std::string SchemaToJson(const table::Schema& schema, int32_t schema_id = 0);
table::Schema ParseSchema(std::string_view json);

// The value of the table property "schema.name-mapping.default".
table::NameMapping ParseNameMapping(std::string_view json);
std::string NameMappingToJson(const table::NameMapping& mapping);

}  // namespace tarn::iceberg
