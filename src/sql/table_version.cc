#include "sql/table_version.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "sql/text.h"

namespace tarn::sql {
namespace {

using iceberg::ReadOptions;
using std::chrono::milliseconds;

ReadOptions AtId(const TableVersion& version, int64_t id) {
  if (version.metadata->FindSnapshot(iceberg::SnapshotId{id}) == nullptr) {
    throw Error(Code::kNotFound,
                "{} has no snapshot {}; it may have expired, or be another table's", version.label,
                id);
  }
  return {.snapshot_id = iceberg::SnapshotId{id}};
}

ReadOptions AtName(const TableVersion& version, const std::string& name) {
  if (name == iceberg::kMainBranch) return {};
  const auto& refs = version.metadata->refs;
  if (const auto ref = refs.find(name); ref != refs.end()) {
    return {.snapshot_id = ref->second.snapshot_id, .current_schema = !ref->second.tag};
  }
  if (const std::optional<int64_t> id = ParseInteger(name)) return AtId(version, *id);
  throw Error(Code::kNotFound, "{} has no branch or tag {}; its table `refs` lists them",
              version.label, name);
}

// Those that, as far as can be told, were never the table's current snapshot.
std::set<iceberg::SnapshotId> NeverCurrent(const iceberg::Metadata& table) {
  std::set<iceberg::SnapshotId> ids;
  for (const auto& [name, ref] : table.refs) {
    if (ref.tag || name == iceberg::kMainBranch) continue;
    for (const iceberg::Snapshot* old : table.Ancestors(table.FindHead(name))) ids.insert(old->id);
  }
  for (const iceberg::Snapshot* old : table.Ancestors(table.current_snapshot())) ids.erase(old->id);
  for (const iceberg::SnapshotLogEntry& entry : table.snapshot_log) ids.erase(entry.snapshot_id);
  return ids;
}

std::optional<ReadOptions> AtLastTag(const TableVersion& version, int64_t time_ms) {
  const iceberg::Metadata& table = *version.metadata;
  const std::set<iceberg::SnapshotId> aside = NeverCurrent(table);
  const auto age = [](const iceberg::Snapshot& snapshot) {
    return std::pair(snapshot.timestamp_ms, snapshot.sequence_number);
  };
  const iceberg::Snapshot* last = nullptr;
  std::string tag;
  for (const auto& [name, ref] : table.refs) {
    const iceberg::Snapshot* snapshot = ref.tag ? table.FindSnapshot(ref.snapshot_id) : nullptr;
    if (snapshot == nullptr || snapshot->timestamp_ms > time_ms || aside.contains(snapshot->id) ||
        (last != nullptr && age(*snapshot) <= age(*last))) {
      continue;
    }
    last = snapshot;
    tag = name;
  }
  if (last == nullptr) return std::nullopt;
  log::Notice(Format("the history of {} at {} has expired; reading it as of {}, from the tag {}",
                     version.label, iceberg::FormatMillis(time_ms),
                     iceberg::FormatMillis(last->timestamp_ms), tag));
  return ReadOptions{.snapshot_id = last->id};
}

ReadOptions AtTime(const TableVersion& version, Instant time) {
  const int64_t time_ms = std::chrono::floor<milliseconds>(time).time_since_epoch().count();
  try {
    return {.snapshot_id = version.metadata->SnapshotAt(time_ms).id};
  } catch (const Error& error) {
    if (const std::optional<ReadOptions> tagged = AtLastTag(version, time_ms)) return *tagged;
    throw Error(error.code(), "cannot read {} as of that time: {}", version.label, error.what());
  }
}

std::optional<std::string_view> After(std::string_view prefix, std::string_view text) {
  if (text.size() <= prefix.size() || !ToLower(text).starts_with(prefix)) return std::nullopt;
  return text.substr(prefix.size());
}

std::optional<int64_t> NumberAfter(std::string_view prefix, std::string_view text) {
  return ParseInteger(After(prefix, text).value_or(""));
}

}  // namespace

std::shared_ptr<const iceberg::Table> ReadAt(const TableVersion& version,
                                             const engine::AsOf& as_of) {
  ReadOptions options;
  if (const auto* id = std::get_if<int64_t>(&as_of)) options = AtId(version, *id);
  if (const auto* name = std::get_if<std::string>(&as_of)) options = AtName(version, *name);
  if (const auto* time = std::get_if<Instant>(&as_of)) options = AtTime(version, *time);
  const auto id =
      options.snapshot_id ? options.snapshot_id : version.metadata->current_snapshot_id();
  if (id) version.pin(static_cast<int64_t>(*id));
  options.moved_to = version.moved_to;
  options.cache = version.manifests;
  return std::make_shared<iceberg::Table>(version.env, version.metadata, std::move(options));
}

Instant FromMillis(int64_t time_ms) {
  constexpr int64_t kLimit = Duration::max().count() / 1000;
  return Instant(milliseconds(std::clamp(time_ms, -kLimit, kLimit)));
}

std::optional<engine::AsOf> ParseSelector(std::string_view suffix) {
  if (const auto branch = After("branch_", suffix)) return std::string(*branch);
  if (const auto tag = After("tag_", suffix)) return std::string(*tag);
  if (const auto id = NumberAfter("snapshot_id_", suffix)) return *id;
  if (const auto time_ms = NumberAfter("at_timestamp_", suffix)) return FromMillis(*time_ms);
  return std::nullopt;
}

engine::AsOf Select(const TableVersion& version, std::string_view suffix) {
  engine::AsOf as_of = ParseSelector(suffix).value_or(engine::AsOf());
  const auto* name = std::get_if<std::string>(&as_of);
  if (name == nullptr) return as_of;
  const bool tag = After("tag_", suffix).has_value();
  const auto ref = version.metadata->refs.find(*name);
  const bool found = ref != version.metadata->refs.end() ? ref->second.tag == tag
                                                         : !tag && *name == iceberg::kMainBranch;
  if (!found) {
    throw Error(Code::kNotFound,
                "{} has no {} {}; its table `refs` lists them, and ALTER TABLE creates them",
                version.label, tag ? "tag" : "branch", *name);
  }
  return as_of;
}

}  // namespace tarn::sql
