#pragma once

#include <cstdint>
#include <vector>

#include "maintenance/census.h"
#include "maintenance/group.h"
#include "maintenance/rewrite_deletes.h"

// What is worth rewriting, with no I/O. docs/maintenance.md gives the reasons for the numbers.
namespace tarn::maintenance {

enum class Pace : uint8_t {
  kBusy,     // More files are coming, so a merge waits until it makes a much larger one.
  kSettled,  // None are expected, or the user asks.
};

FileSizes DataFileSizes(const iceberg::Metadata& metadata);
int64_t DeleteFileBytes(const iceberg::Metadata& metadata);
bool IsSmall(const table::DataFile& file, const FileSizes& sizes);

struct DataPlan {
  std::vector<Group> groups;  // Those with small files first. Each keeps its partition.
  int64_t small_files = 0;    // These two count the files of `groups`.
  int64_t worn_files = 0;
  int64_t deleted_bytes = 0;  // About what they hold of deleted rows.
};

DataPlan PlanData(const Inventory& inventory, const Census& census, Pace pace);

// It leaves out the delete files that are dropped with their data files, those of `data`.
std::vector<DeleteGroup> PlanDeletes(const Inventory& inventory, const Census& census, Pace pace,
                                     const DataPlan& data = {});

std::vector<iceberg::ManifestFile> PlanManifests(const iceberg::Metadata& metadata,
                                                 std::vector<iceberg::ManifestFile> manifests,
                                                 Pace pace);

}  // namespace tarn::maintenance
