#pragma once

#include <arrow/type_fwd.h>

#include <compare>
#include <cstdint>
#include <vector>

namespace tarn::mirror {

// Stands for a row's key. Two of ten billion keys share one with a chance below 1e-18.
struct KeyHash {
  uint64_t high = 0;
  uint64_t low = 0;

  auto operator<=>(const KeyHash& other) const = default;
};

// What a row that is marked as deleted is indexed under, so that no change of a live row meets it.
inline KeyHash Buried(KeyHash key) { return {key.high, ~key.low}; }

// One hash for each row of `columns`, which are not empty. NULL is a value like any other.
std::vector<KeyHash> HashKeys(const arrow::ArrayVector& columns, uint64_t seed);

}  // namespace tarn::mirror
