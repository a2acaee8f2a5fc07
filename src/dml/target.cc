#include "dml/target.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace tarn::dml {
namespace {

using table::Predicate;

iceberg::Table OpenHead(catalog::Transaction& transaction, const catalog::TableName& name,
                        const std::string& branch) {
  const iceberg::MetadataPtr metadata = transaction.Load(name);
  if (!metadata) throw Error(Code::kNotFound, "the table {} does not exist", ToString(name));
  if (branch == iceberg::kMainBranch) return {transaction.env(), metadata};
  const auto ref = metadata->refs.find(branch);
  if (ref == metadata->refs.end()) {
    throw Error(Code::kNotFound,
                "{} has no branch \"{}\"; make it with ALTER TABLE ... CREATE BRANCH",
                ToString(name), branch);
  }
  if (ref->second.tag) {
    throw Error(Code::kInvalid, "\"{}\" is a tag of {}, and only a branch can be written to",
                branch, ToString(name));
  }
  return {transaction.env(),
          metadata,
          {.snapshot_id = ref->second.snapshot_id, .current_schema = true}};
}

}  // namespace

Target::Target(catalog::Transaction& transaction, const catalog::TableName& name,
               const std::string& branch)
    : table_(OpenHead(transaction, name, branch)),
      committed_(transaction.LoadCommitted(name)),
      identity_(table_.Identity() + " target " + transaction.env().random.Uuid()) {
  if (committed_ && committed_->uuid != metadata().uuid) committed_ = nullptr;
}

std::vector<table::ScanTask> Target::PlanScan(const Predicate& filter) const {
  std::unique_lock lock(mutex_);
  if (all_deleted_) return {};
  lock.unlock();
  std::vector<table::ScanTask> tasks = table_.PlanScan(filter);
  const int64_t first_provisional_id = committed_ ? committed_->next_row_id : 0;

  lock.lock();
  filters_.push_back(filter);
  for (table::ScanTask& task : tasks) {
    if (task.file.first_row_id >= first_provisional_id) task.file.first_row_id.reset();
    const auto [entry, added] = planned_.try_emplace(task.path_in_deletes());
    if (added) entry->second.deletes.task = task;
  }
  std::erase_if(tasks, [this](const table::ScanTask& task) {
    return planned_.at(task.path_in_deletes()).deletes.whole;
  });
  return tasks;
}

Target::Planned& Target::Find(std::string_view file) {
  const std::scoped_lock lock(mutex_);
  const auto found = planned_.find(file);
  TARN_CHECK(found != planned_.end());
  return found->second;
}

void Target::Delete(std::string_view file, std::span<const int64_t> positions,
                    std::span<bool> repeated) {
  Planned& planned = Find(file);
  const table::DataFile& data = planned.deletes.task.file;
  const std::scoped_lock lock(planned.mutex);
  for (size_t i = 0; i < positions.size(); ++i) {
    // The count decides whether any row is left, so it must be right.
    if (positions[i] < 0 || (data.rows > 0 && positions[i] >= data.rows)) {
      throw Error(Code::kCorrupt, "{} has more than the {} rows that its manifest states",
                  data.path, data.rows);
    }
    repeated[i] = !planned.deletes.positions.addChecked(static_cast<uint64_t>(positions[i]));
  }
}

void Target::DeleteFile(std::string_view file) {
  Planned& planned = Find(file);
  const std::scoped_lock lock(mutex_);
  planned.deletes.whole = true;
}

void Target::DeleteAll() {
  const std::optional<int64_t> files = table_.CountFiles();
  const bool any = files ? *files > 0 : !table_.PlanScan({}).empty();
  const std::scoped_lock lock(mutex_);
  filters_.emplace_back();
  all_deleted_ = any;
}

std::vector<FileDeletes> Target::TakeDeletes() {
  std::vector<FileDeletes> touched;
  const std::scoped_lock lock(mutex_);
  for (auto& [path, planned] : std::exchange(planned_, {})) {
    if (!all_deleted_ && (planned.deletes.whole || !planned.deletes.positions.isEmpty())) {
      touched.push_back(std::move(planned.deletes));
    }
  }
  return touched;
}

iceberg::ReadSet Target::Read() const {
  iceberg::ReadSet read{.schema_id = metadata().current_schema_id};
  for (const iceberg::Snapshot* snapshot : metadata().Ancestors(table_.snapshot())) {
    if (committed_ && committed_->FindSnapshot(snapshot->id) != nullptr) {
      read.since = snapshot->id;
      break;
    }
    read.own.insert(snapshot->id);
  }
  const std::scoped_lock lock(mutex_);
  if (filters_.size() == 1) {
    read.filter = filters_.front();
  } else if (!filters_.empty()) {
    read.filter = {.op = Predicate::Op::kOr, .children = filters_};
  }
  return read;
}

}  // namespace tarn::dml
