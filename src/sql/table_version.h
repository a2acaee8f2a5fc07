#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "engine/tables.h"
#include "iceberg/table.h"

namespace tarn::sql {

// One version of a table's metadata, and so all of its history, in the lake or anywhere else.
struct TableVersion {
  std::string label;  // For messages.
  iceberg::MetadataPtr metadata;
  storage::Env env;
  std::shared_ptr<storage::ObjectStore> store;  // That of `env`, unless it is the lake's.
  std::optional<std::string> moved_to;
  std::shared_ptr<iceberg::ManifestCache> manifests;  // May be null.
  // Keeps a snapshot, or state::kEverySnapshot, until the transaction ends.
  std::function<void(int64_t snapshot_id)> pin = [](int64_t /*snapshot_id*/) {};
};

// A branch has the current schema, and any other snapshot its own. A time whose snapshot has
// expired stands for the last tag before it, with a notice. It pins what it opens.
std::shared_ptr<const iceberg::Table> ReadAt(const TableVersion& version,
                                             const engine::AsOf& as_of);

Instant FromMillis(int64_t time_ms);  // The nearest that there is.

// What the `suffix` of `table$suffix` selects, if it is of the form `branch_x`, `tag_x`,
// `snapshot_id_N` or `at_timestamp_N`.
std::optional<engine::AsOf> ParseSelector(std::string_view suffix);
// The same, but the branch or tag must be there, and be of that kind.
engine::AsOf Select(const TableVersion& version, std::string_view suffix);

}  // namespace tarn::sql
