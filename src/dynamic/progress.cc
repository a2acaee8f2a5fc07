#include "dynamic/progress.h"

#include <utility>

#include "base/error.h"
#include "iceberg/rows_origin.h"
#include "maintenance/turns.h"

namespace tarn::dynamic {
namespace {

using iceberg::Metadata;

constexpr const char* kProgressProperty = "tarn.dynamic.progress";
constexpr const char* kInputsSummary = "tarn.dynamic.inputs";

bool HasRowsOf(const Metadata& table, std::optional<SnapshotId> snapshot) {
  return snapshot ? iceberg::OnlyCompactedSince(table, *snapshot) : !table.current_snapshot_id();
}

class ProgressChange final : public iceberg::Change {
 public:
  ProgressChange(TableName table, iceberg::MetadataPtr base, std::string progress)
      : table_(std::move(table)), base_(std::move(base)), progress_(std::move(progress)) {}

  const TableName& table() const override { return table_; }

  void CheckConflicts(const storage::Env& /*env*/, const Metadata* latest) const override {
    const auto same = [&](const char* key) {
      return latest->Property(key) == base_->Property(key);
    };
    if (latest != nullptr &&
        (!base_ || (same(kProgressProperty) && same(maintenance::kDynamicProperty) &&
                    latest->current_schema_id == base_->current_schema_id &&
                    HasRowsOf(*latest, base_->current_snapshot_id())))) {
      return;
    }
    throw Error(Code::kConflict, "another writer changed {} during its refresh; try again",
                iceberg::ToString(table_));
  }

  iceberg::TableCommit Prepare(const storage::Env& /*env*/, const Metadata* latest,
                               std::vector<std::string>& /*written*/) const override {
    iceberg::TableCommit commit{
        .table = table_,
        .requirements = {iceberg::AssertTableUuid{latest->uuid},
                         iceberg::AssertRefSnapshotId{std::string(iceberg::kMainBranch),
                                                      latest->current_snapshot_id()}}};
    if (!base_) commit.updates = {iceberg::SetProperties{{{kProgressProperty, progress_}}}};
    return commit;
  }

  bool IsIn(const Metadata& latest) const override {
    return !base_ && latest.Property(kProgressProperty) == progress_;
  }

 private:
  TableName table_;
  iceberg::MetadataPtr base_;  // Null unless it is the guard.
  std::string progress_;
};

}  // namespace

std::optional<Progress> ReadProgress(const Metadata& table, const Record& record) {
  const std::optional<std::string> text = table.Property(kProgressProperty);
  if (!text) return std::nullopt;
  try {
    const auto stored = Decode<Progress>(*text);
    if (stored.schema_id != table.current_schema_id || !HasRowsOf(table, stored.snapshot)) {
      return std::nullopt;
    }
    return record.progress && record.progress->token == stored.token ? *record.progress : stored;
  } catch (const Error& error) {
    if (error.code() != Code::kCorrupt) throw;
    return std::nullopt;
  }
}

std::unique_ptr<iceberg::Change> GuardProgress(const TableName& table, iceberg::MetadataPtr base) {
  return std::make_unique<ProgressChange>(table, std::move(base), "");
}

std::unique_ptr<iceberg::Change> SetProgress(const TableName& table, const Progress& progress) {
  return std::make_unique<ProgressChange>(table, nullptr, Encode(progress));
}

iceberg::Properties SummaryOf(const Progress& progress) {
  std::string text;
  for (const InputVersion& input : progress.inputs) {
    text += Format("{}{}={}", text.empty() ? "" : ",", input.uuid,
                   input.snapshot ? std::to_string(static_cast<int64_t>(*input.snapshot)) : "none");
  }
  return {{kInputsSummary, text}};
}

}  // namespace tarn::dynamic
