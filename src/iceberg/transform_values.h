#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "iceberg/transform.h"

// What Apply() gives, for whole columns, with no Literal for each value.
namespace tarn::iceberg {

// In place, for the types that int64_t holds. `transform` accepts `source`, and is neither identity
// nor void.
void ApplyToIntegers(const Transform& transform, table::TypeKind source, std::span<int64_t> values);

// For a string, binary, fixed or UUID value.
int32_t BucketOf(std::string_view bytes, int32_t buckets);

}  // namespace tarn::iceberg
