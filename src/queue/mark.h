#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "iceberg/change.h"

namespace tarn::queue {

// The last batch of one queue that a table has settled. It is a property of the table, and is
// committed with the batch's rows.
struct Mark {
  int64_t number = 0;
  bool loaded = false;  // Else the batch was given up, and can no longer be committed.

  bool operator==(const Mark& other) const = default;
};

std::string MarkProperty(const std::string& queue_id);
Mark ReadMark(const iceberg::Metadata& table, const std::string& queue_id);

// It conflicts with any other change of the mark since `base`.
std::unique_ptr<iceberg::Change> SetMark(const iceberg::TableName& table,
                                         const iceberg::Metadata& base, const std::string& queue_id,
                                         Mark mark);

}  // namespace tarn::queue
