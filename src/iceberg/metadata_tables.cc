#include "iceberg/metadata_tables.h"

#include <array>

#include "base/error.h"
#include "iceberg/inspect/tables.h"

namespace tarn::iceberg {
namespace {

using inspect::Listing;
using inspect::Span;

struct MetadataTable {
  std::string_view name;
  inspect::Result (*open)(const inspect::Source&);
};

template <Listing kListing, Span kSpan>
inspect::Result Files(const inspect::Source& source) {
  return inspect::Files(source, kListing, kSpan);
}

template <Span kSpan>
inspect::Result Manifests(const inspect::Source& source) {
  return inspect::Manifests(source, kSpan);
}

constexpr auto kTables = std::to_array<MetadataTable>({
    {"all_data_files", Files<Listing::kDataFiles, Span::kAllSnapshots>},
    {"all_delete_files", Files<Listing::kDeleteFiles, Span::kAllSnapshots>},
    {"all_entries", Files<Listing::kEntries, Span::kAllSnapshots>},
    {"all_files", Files<Listing::kFiles, Span::kAllSnapshots>},
    {"all_manifests", Manifests<Span::kAllSnapshots>},
    {"data_files", Files<Listing::kDataFiles, Span::kOneSnapshot>},
    {"delete_files", Files<Listing::kDeleteFiles, Span::kOneSnapshot>},
    {"entries", Files<Listing::kEntries, Span::kOneSnapshot>},
    {"files", Files<Listing::kFiles, Span::kOneSnapshot>},
    {"history", inspect::History},
    {"manifests", Manifests<Span::kOneSnapshot>},
    {"metadata_log_entries", inspect::MetadataLog},
    {"partitions", inspect::Partitions},
    {"position_deletes", inspect::PositionDeletes},
    {"refs", inspect::Refs},
    {"snapshots", inspect::Snapshots},
});

constexpr auto kNames = [] {
  std::array<std::string_view, kTables.size()> names;
  for (size_t i = 0; i < names.size(); ++i) names[i] = kTables[i].name;
  return names;
}();

}  // namespace

std::span<const std::string_view> MetadataTableNames() { return kNames; }

std::shared_ptr<const table::ComputedTable> OpenMetadataTable(std::shared_ptr<const Table> table,
                                                              std::string_view name) {
  for (const MetadataTable& known : kTables) {
    if (known.name == name) return known.open(table);
  }
  throw Error(Code::kNotFound, "there is no metadata table {}", name);
}

}  // namespace tarn::iceberg
