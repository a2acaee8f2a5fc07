#include "queue/mark.h"

#include <charconv>
#include <utility>

#include "base/error.h"
#include "maintenance/turns.h"

namespace tarn::queue {
namespace {

constexpr std::string_view kVoid = " void";

class MarkChange final : public iceberg::Change {
 public:
  MarkChange(iceberg::TableName table, std::string queue_id, Mark before, Mark after)
      : table_(std::move(table)), queue_id_(std::move(queue_id)), before_(before), after_(after) {}

  const iceberg::TableName& table() const override { return table_; }

  void CheckConflicts(const storage::Env& /*env*/, const iceberg::Metadata* latest) const override {
    if (latest != nullptr && ReadMark(*latest, queue_id_) == before_) return;
    throw Error(Code::kConflict, "an earlier batch reached {} meanwhile, or the table was dropped",
                iceberg::ToString(table_));
  }

  iceberg::TableCommit Prepare(const storage::Env& /*env*/, const iceberg::Metadata* latest,
                               std::vector<std::string>& /*written*/) const override {
    const std::string value = Format("{}{}", after_.number, after_.loaded ? "" : kVoid);
    return {.table = table_,
            .requirements = {iceberg::AssertTableUuid{latest->uuid},
                             iceberg::AssertRefSnapshotId{std::string(iceberg::kMainBranch),
                                                          latest->current_snapshot_id()}},
            .updates = {iceberg::SetProperties{{{MarkProperty(queue_id_), value}}}}};
  }

  // An earlier try may have left the same mark, and other tables of this commit lack it then.
  bool IsIn(const iceberg::Metadata& /*latest*/) const override { return false; }

 private:
  iceberg::TableName table_;
  std::string queue_id_;
  Mark before_;
  Mark after_;
};

}  // namespace

std::string MarkProperty(const std::string& queue_id) {
  return std::string(maintenance::kQueueProperty) + queue_id;
}

Mark ReadMark(const iceberg::Metadata& table, const std::string& queue_id) {
  const std::optional<std::string> text = table.Property(MarkProperty(queue_id));
  if (!text) return {};
  Mark mark{.loaded = !text->ends_with(kVoid)};
  if (std::from_chars(text->data(), text->data() + text->size(), mark.number).ec == std::errc())
    return mark;
  throw Error(Code::kCorrupt, "the property {} of the table at {} is damaged; unset it",
              MarkProperty(queue_id), table.location);
}

std::unique_ptr<iceberg::Change> SetMark(const iceberg::TableName& table,
                                         const iceberg::Metadata& base, const std::string& queue_id,
                                         Mark mark) {
  return std::make_unique<MarkChange>(table, queue_id, ReadMark(base, queue_id), mark);
}

}  // namespace tarn::queue
