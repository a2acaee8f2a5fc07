#pragma once

#include <string>
#include <string_view>

#include "table/schema.h"

namespace tarn::iceberg {

inline constexpr std::string_view kNameMappingProperty = "schema.name-mapping.default";
inline constexpr std::string_view kColumnMetricsPrefix = "write.metadata.metrics.column.";
inline constexpr std::string_view kMaintenanceProperty = "tarn.maintenance";   // auto or off.
inline constexpr std::string_view kDeleteDelayProperty = "tarn.delete-delay";  // A duration.

// Throws Code::kInvalid, saying what would do, if Iceberg gives `key` a meaning and `value` has
// none. Code::kUnsupported for a feature that Tarn lacks.
void CheckProperty(const std::string& key, const std::string& value, const table::Schema& schema);

}  // namespace tarn::iceberg
