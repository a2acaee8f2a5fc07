#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "iceberg/metadata.h"
#include "maintenance/group.h"

namespace tarn::maintenance {

// The `options` of Spark's two procedures that rewrite files, with its defaults.
struct RewriteOptions {
  enum class Files : uint8_t { kData, kDeletes };
  enum class JobOrder : uint8_t { kNone, kBytesAsc, kBytesDesc, kFilesAsc, kFilesDesc };
  static constexpr int64_t kNoLimit = std::numeric_limits<int64_t>::max();

  // Code::kInvalid, naming the option.
  static RewriteOptions Parse(const std::map<std::string, std::string>& values, Files files,
                              const iceberg::Metadata& metadata);

  FileSizes sizes;
  int64_t min_input_files = 5;
  bool rewrite_all = false;
  int64_t max_group_bytes = int64_t{100} << 30;
  int64_t max_files = kNoLimit;
  int64_t max_concurrent_groups = 5;
  JobOrder job_order = JobOrder::kNone;
  bool partial_progress = false;
  int64_t max_commits = 10;

  // For data files only.
  int64_t max_failed_commits = 10;
  bool keep_sequence_number = true;
  int32_t spec_id = 0;
  int64_t delete_file_threshold = kNoLimit;
  double delete_ratio_threshold = 0.3;
  bool remove_dangling_deletes = false;
};

// A file, as far as choosing it goes.
struct Candidate {
  size_t index = 0;       // The caller's.
  std::string partition;  // Only files that share it may share a group.
  int64_t size_bytes = 0;
  bool worn = false;  // It is worth a rewrite even alone.
};

// The groups that Spark's size-based planner would make, as indices, in the order to run them.
std::vector<std::vector<size_t>> ChooseGroups(const std::vector<Candidate>& candidates,
                                              const RewriteOptions& options);

// How many groups go into each commit.
size_t GroupsPerCommit(size_t groups, const RewriteOptions& options);
// Whether the failure of one commit's groups leaves the others to be tried.
bool MayGoOnAfter(const Error& error, const RewriteOptions& options);

}  // namespace tarn::maintenance
