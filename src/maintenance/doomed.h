#pragma once

#include <memory>
#include <stop_token>

#include "catalog/lake.h"
#include "iceberg/table_commit.h"
#include "maintenance/file_walk.h"
#include "state/upkeep.h"

// The durable list of files that wait to be deleted. DeleteDueFiles() empties it.
namespace tarn::maintenance {

void Doom(const catalog::Lake& lake, const iceberg::TableName& name, const iceberg::Metadata& table,
          const std::vector<TableFile>& files, Duration delay);

// Dooms the metadata files that have left the table's log since the last call, and counts them.
int64_t DoomOldMetadata(const catalog::Lake& lake, const iceberg::TableName& name,
                        const iceberg::Metadata& table, Duration delay, bool dry_run,
                        const std::stop_token& stop);

// Between an expiry's commit and its last Doom(), files look like orphans. It holds this meanwhile.
std::unique_ptr<state::Hold> AnnounceExpiry(const catalog::Lake& lake,
                                            const iceberg::Metadata& table);
// Code::kUnavailable if they take more than a minute.
void AwaitExpiries(const catalog::Lake& lake, const iceberg::Metadata& table,
                   const std::stop_token& stop);

}  // namespace tarn::maintenance
