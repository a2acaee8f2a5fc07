#include "dynamic/input_change.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "iceberg/file_diff.h"
#include "iceberg/rows_origin.h"

namespace tarn::dynamic {
namespace {

using iceberg::FileRows;
using iceberg::Snapshot;
using iceberg::SnapshotId;

constexpr uint64_t kRowsPerGroup = 128 << 10;  // Of a typical file.

bool IsCompaction(const Snapshot* snapshot) { return snapshot->operation == "replace"; }

// Some rows of some of a table's files.
class Slice final : public table::Table {
 public:
  Slice(IcebergTable whole, std::vector<FileRows> files)
      : whole_(std::move(whole)), identity_(whole_->env().random.Uuid()) {
    for (FileRows& file : files) {
      rows_ += file.most_rows();
      table::ScanTask& task = tasks_.emplace_back(std::move(file.task));
      if (!file.positions) continue;
      task.only = std::make_shared<roaring::Roaring64Map>(*std::move(file.positions));
      task.deletes = {};
      task.equality_fields.clear();
    }
  }

  const table::Schema& schema() const override { return whole_->schema(); }
  std::string Identity() const override { return identity_; }
  std::optional<int64_t> EstimateRows() const override { return rows_; }
  std::vector<table::ScanTask> PlanScan(const table::Predicate& filter) const override {
    std::vector<table::ScanTask> tasks;
    std::ranges::copy_if(tasks_, std::back_inserter(tasks), [&](const table::ScanTask& task) {
      return table::MayMatch(filter, schema(), task.file);
    });
    return tasks;
  }

 private:
  IcebergTable whole_;
  std::string identity_;
  std::vector<table::ScanTask> tasks_;
  int64_t rows_ = 0;
};

int64_t ReachOf(const FileRows& file) {
  if (!file.positions) return file.task.file.rows;
  int64_t rows = 0;
  auto next = file.positions->begin();
  for (uint64_t from = 0; next.move_equalorlarger(from); from = *next + kRowsPerGroup) {
    rows += kRowsPerGroup;
  }
  return std::min(rows, file.task.file.rows);
}

// Pairs of snapshots, with only compactions from one pair to the next. Where history has a gap, or
// has forked, a pair spans whatever happened.
std::vector<std::pair<const Snapshot*, const Snapshot*>> Stretches(const iceberg::Table& now,
                                                                   const Snapshot* base) {
  std::vector<const Snapshot*> chain = now.metadata().Ancestors(now.snapshot());
  const auto start = std::ranges::find(chain, base);
  if (base != nullptr && start == chain.end()) {
    // What is older than the base cannot lie between the two.
    std::erase_if(chain, [&](const Snapshot* one) {
      return one != now.snapshot() && one->timestamp_ms <= base->timestamp_ms;
    });
  } else {
    chain.erase(start, chain.end());
  }
  if (chain.empty()) return {{base, nullptr}};
  std::ranges::reverse(chain);
  std::vector<std::pair<const Snapshot*, const Snapshot*>> pairs;
  const Snapshot* last = base;
  for (const Snapshot* next : chain) {
    if (last == nullptr || next->parent_id != last->id || !IsCompaction(next)) {
      if (pairs.empty() || pairs.back().second != last) pairs.emplace_back(last, next);
      pairs.back().second = next;
    }
    last = next;
  }
  return pairs;
}

}  // namespace

bool HasSameRows(const iceberg::Table& now, std::optional<SnapshotId> base) {
  const iceberg::Metadata& table = now.metadata();
  if (!base || now.snapshot() == nullptr) return !base && now.snapshot() == nullptr;
  if (now.snapshot() == table.current_snapshot()) return iceberg::OnlyCompactedSince(table, *base);
  for (const Snapshot* snapshot : table.Ancestors(now.snapshot())) {
    if (snapshot->id == base) return true;
    if (!IsCompaction(snapshot)) break;
  }
  return false;
}

std::optional<InputChange> FindChange(const IcebergTable& now, std::optional<SnapshotId> base) {
  InputChange change{.before = std::make_shared<Slice>(now, std::vector<FileRows>())};
  const Snapshot* first = base ? now->metadata().FindSnapshot(*base) : nullptr;
  if (base) {
    if (first == nullptr) return std::nullopt;
    iceberg::ReadOptions options = now->options();
    options.snapshot_id = base;
    options.current_schema = true;
    change.before = std::make_shared<iceberg::Table>(
        now->env(), iceberg::MetadataPtr(now, &now->metadata()), std::move(options));
    if (change.before->schema() != now->schema()) return std::nullopt;
    change.snapshots.push_back(*base);
  }
  iceberg::FileDiff all;
  for (const auto& [from, to] : Stretches(*now, first)) {
    iceberg::FileDiff diff = iceberg::DiffSnapshots(*now, from, to);
    std::ranges::move(diff.added, std::back_inserter(all.added));
    std::ranges::move(diff.removed, std::back_inserter(all.removed));
    for (const Snapshot* end : {from, to}) {
      if (end != nullptr) change.snapshots.push_back(end->id);
    }
  }
  const auto slice = [&](std::vector<FileRows>& files) -> std::shared_ptr<const table::Table> {
    for (const FileRows& file : files) {
      change.rows += file.most_rows();
      change.reach += ReachOf(file);
    }
    return files.empty() ? nullptr : std::make_shared<Slice>(now, std::move(files));
  };
  change.added = slice(all.added);
  change.removed = slice(all.removed);
  return change;
}

}  // namespace tarn::dynamic
