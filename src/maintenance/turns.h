#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "catalog/lake.h"
#include "iceberg/metadata.h"
#include "state/upkeep.h"

// Locks that keep work from being wasted. No result rests on them: commits check for conflicts.
namespace tarn::maintenance {

inline constexpr const char* kQueueKind = "queue";
inline constexpr std::string_view kQueueProperty = "tarn.queue.";  // The queue's id follows.
inline constexpr const char* kDynamicKind = "dynamic table";
inline constexpr const char* kDynamicProperty = "tarn.dynamic";  // Its job's id.

using Hold = std::unique_ptr<state::Hold>;

// The stored mirror that writes the table, if there is one.
std::optional<std::string> FindJob(const catalog::Lake& lake, const iceberg::Metadata& table);
bool HasRunningJob(const catalog::Lake& lake, const iceberg::Metadata& table);
bool IsFedByQueue(const catalog::Lake& lake, const iceberg::Metadata& table);
bool IsDynamic(const catalog::Lake& lake, const iceberg::Metadata& table);
// Whether it keeps only its latest snapshots, as a table must that is committed to every second.
bool HasShortHistory(const catalog::Lake& lake, const iceberg::Metadata& table);

// A job has its turn from when it looks rows up until it has committed their deletion, and
// maintenance has one to commit. Whoever waits is next. Null if `patience` ran out.
Hold TakeTurn(const catalog::Lake& lake, const std::string& job, Duration patience,
              const std::stop_token& stop);

// A turn to commit maintenance to `table`. Null if no job writes it. Code::kConflict if the job
// does not let go.
Hold TakeTurn(const catalog::Lake& lake, const iceberg::Metadata& table,
              const std::stop_token& stop);

// The right to rewrite a table's files. The first is null if another has it; the second waits.
Hold TryToClaim(const catalog::Lake& lake, const iceberg::Metadata& table);
Hold Claim(const catalog::Lake& lake, const iceberg::Metadata& table, const std::stop_token& stop);

}  // namespace tarn::maintenance
