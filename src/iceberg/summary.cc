#include "iceberg/summary.h"

#include <array>

#include "iceberg/metadata.h"

namespace tarn::iceberg {
namespace {

struct Metric {
  int64_t FileTotals::* member;
  const char* added;
  const char* removed;
  const char* total;
};

constexpr std::array<Metric, 9> kMetrics = {{
    {&FileTotals::data_files, "added-data-files", "deleted-data-files", "total-data-files"},
    {&FileTotals::delete_files, "added-delete-files", "removed-delete-files", "total-delete-files"},
    {&FileTotals::records, "added-records", "deleted-records", "total-records"},
    {&FileTotals::size_bytes, "added-files-size", "removed-files-size", "total-files-size"},
    {&FileTotals::position_deletes, "added-position-deletes", "removed-position-deletes",
     "total-position-deletes"},
    {&FileTotals::equality_deletes, "added-equality-deletes", "removed-equality-deletes",
     "total-equality-deletes"},
    {&FileTotals::position_delete_files, "added-position-delete-files",
     "removed-position-delete-files", nullptr},
    {&FileTotals::equality_delete_files, "added-equality-delete-files",
     "removed-equality-delete-files", nullptr},
    {&FileTotals::vectors, "added-dvs", "removed-dvs", nullptr},
}};

const char* Operation(const FileTotals& added, const FileTotals& removed) {
  if (added.delete_files + removed.data_files + removed.delete_files == 0) return "append";
  return added.data_files > 0 ? "overwrite" : "delete";
}

bool Agree(const FileTotals& totals, const std::vector<ManifestFile>& manifests) {
  const std::optional<LiveCounts> listed = CountLive(manifests);
  return listed && listed->data.files == totals.data_files && listed->data.rows == totals.records &&
         listed->deletes.files == totals.delete_files &&
         listed->deletes.rows - totals.position_deletes == totals.equality_deletes;
}

}  // namespace

void FileTotals::Count(const table::DataFile& file) {
  size_bytes += file.blob ? file.blob->length : file.size_bytes;
  if (file.content == table::FileContent::kData) {
    ++data_files;
    records += file.rows;
    return;
  }
  const bool position = file.content == table::FileContent::kPositionDeletes;
  ++delete_files;
  if (file.blob) {
    ++vectors;
  } else {
    ++(position ? position_delete_files : equality_delete_files);
  }
  (position ? position_deletes : equality_deletes) += file.rows;
}

std::optional<FileTotals> ReadTotals(const Properties& summary,
                                     const std::vector<ManifestFile>& manifests) {
  FileTotals totals;
  for (const Metric& metric : kMetrics) {
    if (metric.total == nullptr) continue;
    const std::optional<int64_t> value = FindInteger(summary, metric.total);
    if (!value || *value < 0) return std::nullopt;
    totals.*metric.member = *value;
  }
  return Agree(totals, manifests) ? std::optional(totals) : std::nullopt;
}

void Summarize(const FileTotals& parent, const FileTotals& added, const FileTotals& removed,
               Snapshot& snapshot) {
  if (snapshot.operation.empty()) snapshot.operation = Operation(added, removed);
  Properties& summary = snapshot.summary;
  summary.erase("operation");
  for (const auto& [member, added_key, removed_key, total_key] : kMetrics) {
    if (added.*member > 0) summary[added_key] = std::to_string(added.*member);
    if (removed.*member > 0) summary[removed_key] = std::to_string(removed.*member);
    if (total_key == nullptr) continue;
    summary[total_key] = std::to_string(parent.*member + added.*member - removed.*member);
  }
}

}  // namespace tarn::iceberg
