#include "catalog/staged_table.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "catalog/metadata_files.h"

namespace tarn::catalog {
namespace {

using iceberg::Metadata;
using iceberg::TableCommit;

// Snapshots are dated by the commit, so that time travel does not show them any earlier. They are
// a millisecond apart where there is room, so that sorting by time keeps their order.
void DateSnapshots(TableCommit& commit, const Metadata* latest, int64_t now_ms) {
  const int64_t earliest_ms = latest != nullptr ? latest->last_updated_ms : 0;
  for (iceberg::Update& update : std::views::reverse(commit.updates)) {
    if (auto* add = std::get_if<iceberg::AddSnapshot>(&update)) {
      add->snapshot.timestamp_ms = std::max(earliest_ms, now_ms--);
    }
  }
}

}  // namespace

StagedTable::StagedTable(iceberg::TableName table, iceberg::MetadataPtr base)
    : table_(std::move(table)), base_(std::move(base)), staged_(base_) {}

void StagedTable::Add(const storage::Env& env, std::unique_ptr<iceberg::Change> change) {
  std::vector<std::string> written;
  try {
    change->CheckConflicts(env, staged_.get());
    TableCommit step = change->Prepare(env, staged_.get(), written);
    Metadata next = iceberg::Apply(step, staged_.get(), iceberg::NowMs(env.clock));
    if (!empty()) next.metadata_log = staged_->metadata_log;  // It lists only files that exist.
    next.file =
        Format("{}/uncommitted-{}.metadata.json", next.metadata_folder(), env.random.Uuid());
    staged_ = std::make_shared<Metadata>(std::move(next));
    steps_.push_back(std::move(step));
  } catch (...) {
    Discard(env.store, written);
    throw;
  }
  changes_.push_back(std::move(change));
  written_.insert(written_.end(), written.begin(), written.end());
}

// Each change looks for its own conflicts in Prepare(), since it must see those before it.
void StagedTable::CheckConflicts(const storage::Env& /*env*/, const Metadata* latest) const {
  if (base_ == nullptr) return;
  // A table of format v1 may have been given its first UUID.
  if (latest == nullptr || (!base_->uuid.empty() && latest->uuid != base_->uuid)) {
    throw Error(
        Code::kConflict,
        "another writer dropped or renamed table {} after this transaction began; try again",
        iceberg::ToString(table_));
  }
}

TableCommit StagedTable::Prepare(const storage::Env& env, const Metadata* latest,
                                 std::vector<std::string>& written) const {
  made_again_ = latest != nullptr && (base_ == nullptr || latest->file != base_->file);
  TableCommit commit = made_again_ ? iceberg::Combine(MakeAgain(env, latest, written), latest)
                                   : iceberg::Combine(steps_, latest);
  DateSnapshots(commit, latest, iceberg::NowMs(env.clock));
  return commit;
}

bool StagedTable::IsIn(const Metadata& latest) const {
  return std::ranges::any_of(changes_, [&](const auto& change) { return change->IsIn(latest); });
}

std::vector<TableCommit> StagedTable::MakeAgain(const storage::Env& env, const Metadata* latest,
                                                std::vector<std::string>& written) const {
  std::vector<TableCommit> steps;
  std::optional<Metadata> so_far;
  for (const auto& change : changes_) {
    if (!steps.empty()) {
      so_far = iceberg::Apply(steps.back(), latest, iceberg::NowMs(env.clock));
      latest = &*so_far;
    }
    change->CheckConflicts(env, latest);
    steps.push_back(change->Prepare(env, latest, written));
  }
  return steps;
}

}  // namespace tarn::catalog
