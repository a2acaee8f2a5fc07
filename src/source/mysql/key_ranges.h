#pragma once

#include <cstdint>
#include <vector>

#include "source/mysql/charsets.h"
#include "source/mysql/connection.h"
#include "source/mysql/shape.h"
#include "source/source.h"

namespace tarn::source::mysql {

// Divides a table by its key, as SnapshotReader::Plan(). Each spec is a condition in SQL, so that
// only the server compares keys. `connection` gives values in their own character sets.
std::vector<Range> PlanRanges(Connection& connection, const Charsets& charsets, const Table& table,
                              size_t readers, int64_t range_bytes);

}  // namespace tarn::source::mysql
