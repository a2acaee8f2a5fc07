#include "mirror/protocol.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "iceberg/rows_origin.h"
#include "iceberg/schema_json.h"

namespace tarn::mirror {
namespace {

using Action = Step::Action;

bool HasColumns(const iceberg::Metadata& table, const table::Schema& ours) {
  return std::ranges::all_of(ours.fields, [&](const table::Field& field) {
    const table::Field* found = table.schema().Find(field.id);
    return found != nullptr && ToString(found->type) == ToString(field.type);
  });
}

}  // namespace

Step Decide(const TableRecord& record, const Observation& seen) {
  using Kind = source::Drift::Kind;
  if (!seen.exists) return {Action::kDrop, "it is no longer among the source's chosen tables"};
  if (!seen.problem.empty()) return {Action::kFail, seen.problem};
  if (record.phase == Phase::kWaiting || record.phase == Phase::kPaused) {
    return {Action::kCopy, record.reason};
  }
  if (record.phase == Phase::kDropped) return {Action::kCopy, "it is back in the source"};
  if (seen.arrangement != record.arrangement) {
    return {Action::kCopy, "its delete mode or its partitioning changed"};
  }
  if (seen.drift.kind == Kind::kColumns && record.phase == Phase::kStreaming) {
    return {Action::kReshape, seen.drift.reason};
  }
  if (seen.drift.kind != Kind::kNone) return {Action::kCopy, seen.drift.reason};
  if (record.phase == Phase::kFailed && record.failed_under != seen.options) {
    return {Action::kCopy, "what stopped it may have been mended"};
  }
  if (seen.shape != record.shape) return {Action::kCopy, "its key or its columns' types changed"};
  return {};
}

std::string OwnershipProblem(const std::string& mirror, const iceberg::Metadata* existing) {
  if (existing == nullptr) return "";
  const std::optional<std::string> owner = existing->Property(kOwnerProperty);
  if (owner == mirror) return "";
  return Format("the lake already has a table of this name{}; give this mirror a namespace_prefix",
                owner ? ", written by mirror " + *owner : "");
}

std::optional<Progress> ProgressOf(const iceberg::Metadata* table) {
  const auto text = table == nullptr ? std::nullopt : table->Property(kProgressProperty);
  try {
    if (text) return Decode<Progress>(*text);
  } catch (const Error& error) {
    if (error.code() != Code::kCorrupt) throw;
  }
  return std::nullopt;
}

void SettleReshaping(TableRecord& record, const iceberg::Metadata* table) {
  const std::optional<Reshaping> before = std::exchange(record.reshaping, std::nullopt);
  const std::optional<Progress> progress = ProgressOf(table);
  if (!before || (progress && progress->snapshot_id == before->snapshot_id)) return;
  record.fingerprint = before->fingerprint;
  record.shape = before->shape;
  record.copy.schema = before->schema;
  record.copy.index_id = before->index_id;
}

Step Recover(const TableRecord& record, const iceberg::Metadata* table) {
  if (record.phase != Phase::kCopying && record.phase != Phase::kStreaming) return {};
  const std::optional<Progress> progress = ProgressOf(table);
  if (table == nullptr || !progress || progress->copy_id != record.copy.id) {
    if (record.phase == Phase::kCopying) return {};
    return {Action::kCopy, "its table in the lake was dropped or replaced"};
  }
  if ((record.phase == Phase::kStreaming && progress->position < record.committed) ||
      !iceberg::OnlyCompactedSince(*table, progress->snapshot_id) ||
      !HasColumns(*table, iceberg::ParseSchema(record.reshaping ? record.reshaping->schema
                                                                : record.copy.schema))) {
    return {Action::kCopy, "something else changed its table in the lake"};
  }
  return {record.phase == Phase::kCopying ? Action::kShown : Action::kKeep};
}

std::optional<Window> CatchUpWindow(const Copy& copy, const FinishedRanges& finished) {
  if (!copy.planned || finished.size() < copy.ranges.size()) return std::nullopt;
  if (finished.empty()) return Window{copy.planned_at, copy.planned_at};
  Window window{.from = finished.begin()->second.snapshot};
  for (const auto& [index, range] : finished) {
    window.from = std::min(window.from, range.exact ? range.snapshot : copy.from);
    window.exact_from = std::max(window.exact_from, range.snapshot);
  }
  return window;
}

}  // namespace tarn::mirror
