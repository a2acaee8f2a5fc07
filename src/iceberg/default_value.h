#pragma once

#include <string>

#include "table/literal.h"
#include "table/schema.h"

namespace tarn::iceberg {

// Reads the spec's JSON form of a value, with a string's quotes removed. Throws Code::kCorrupt, or
// Code::kUnsupported if the field is nested.
table::Literal ParseDefaultValue(const table::Field& field, const std::string& text);
// That form of `value`, which is not NULL. Code::kInvalid unless it is a value of the field's type
// that the form can hold, which rules out NaN, infinities and years outside 1 to 9999.
std::string DefaultValueToJson(const table::Field& field, const table::Literal& value);

}  // namespace tarn::iceberg
