#include "maintenance/survey.h"

#include "maintenance/files.h"
#include "state/state.h"

namespace tarn::maintenance {
namespace {

Hold PinHead(const Work& work, const iceberg::Metadata& metadata) {
  const iceberg::Snapshot* head = metadata.FindHead(work.branch);
  if (head == nullptr) return nullptr;
  return work.lake.state.upkeep().Pin(UpkeepKey(metadata), static_cast<int64_t>(head->id));
}

}  // namespace

Survey::Survey(const Work& work)
    : metadata_(work.Load()),
      pin_(PinHead(work, *metadata_)),
      inventory(work.env(), metadata_, work.branch) {}

std::set<std::string> MatchingFiles(const Inventory& inventory, const table::Predicate& filter) {
  std::set<std::string> paths;
  const auto add = [&](const std::vector<table::ScanTask>& tasks) {
    for (const table::ScanTask& task : tasks) paths.insert(task.recorded_path);
  };
  filter.op == table::Predicate::Op::kTrue ? add(inventory.data())
                                           : add(inventory.table().PlanScan(filter));
  return paths;
}

}  // namespace tarn::maintenance
