#include "cli/job_host.h"

#include <algorithm>
#include <exception>

#include "base/error.h"
#include "base/log.h"
#include "catalog/backup.h"
#include "cli/status_report.h"

namespace tarn::cli {
namespace {

constexpr Duration kBackupInterval = std::chrono::minutes(1);
constexpr int64_t kMaxRememberedBytes = 256 << 20;

catalog::Lake WithStore(const catalog::Lake& lake, storage::ObjectStore& store) {
  const storage::Env& env = lake.env;
  return {.env = {store, env.clock, env.random, env.memory, env.threads},
          .catalog = lake.catalog,
          .state = lake.state,
          .vault = lake.vault,
          .folder = lake.folder,
          .warehouse = lake.warehouse,
          .shared = lake.shared};
}

}  // namespace

JobHost::JobHost(const catalog::Lake& opened, bool opted_in)
    : opened_(opened),
      clock_(opened.env.clock),
      store_(opened.env.store, std::min(opened.env.memory.limit_bytes() / 16, kMaxRememberedBytes)),
      lake_(WithStore(opened, store_)),
      autopilot_(lake_, opted_in),
      trimmer_(clock_, opened.env.memory.limit_bytes()),
      backed_up_(clock_.Monotonic()) {}

bool JobHost::RunMirror(const std::string& name, mirror::RunOptions options) {
  options.autopilot = &autopilot_;
  options.on_progress = [&](const mirror::Status& status) { Show(name, status); };
  Progress progress(clock_.Monotonic());
  bool well = false;
  try {
    {
      const std::string warehouse = mirror::WarehouseOf(lake_, name);
      const std::scoped_lock lock(mutex_);
      warehouses_.insert(warehouse);
      running_.emplace(name, progress);
    }
    const mirror::Status last = mirror::Run(lake_, name, options);
    progress.Update(last, clock_.Monotonic());
    log::Notice(progress.Summary(clock_.Monotonic()));
    well = !last.failing();
    for (const std::string& problem : Assess(last, std::nullopt).problems) {
      log::Failure(Format("{}: {}", name, problem));
    }
  } catch (const std::exception& failure) {
    const auto* error = dynamic_cast<const Error*>(&failure);
    well = error != nullptr && error->code() == Code::kCancelled && options.stop.stop_requested();
    if (!well) log::Failure(Format("{}: {}", name, failure.what()));
  }
  {
    const std::scoped_lock lock(mutex_);
    running_.erase(name);
    Draw();
  }
  if (well && options.once && options.stop.stop_requested()) {
    log::Failure(Format("{}: stopped before catching up; run the command again to resume", name));
    return false;
  }
  return well;
}

void JobHost::Adopt(std::map<std::string, std::vector<maintenance::JobTable>> by_mirror) {
  std::vector<maintenance::JobTable> all;
  for (auto& [name, tables] : by_mirror) {
    std::ranges::move(tables, std::back_inserter(all));
    const std::string warehouse = mirror::WarehouseOf(lake_, name);
    const std::scoped_lock lock(mutex_);
    warehouses_.insert(warehouse);
  }
  autopilot_.SetTables("", std::move(all));  // No job has an empty name.
}

void JobHost::BackUp() {
  std::unique_lock lock(mutex_);
  const std::vector<std::string> warehouses(warehouses_.begin(), warehouses_.end());
  lock.unlock();
  catalog::TryBackUp(opened_, warehouses);
  backed_up_ = clock_.Monotonic();
}

void JobHost::Tick() {
  trimmer_.Tick();
  if (clock_.Monotonic() - backed_up_ >= kBackupInterval) BackUp();
}

void JobHost::Show(const std::string& name, const mirror::Status& status) {
  const std::scoped_lock lock(mutex_);
  Progress& progress = running_.at(name);
  progress.Update(status, clock_.Monotonic());
  if (log::IsTerminal()) {
    Draw();
  } else if (const auto line = progress.TakeLogLine(clock_.Monotonic())) {
    log::Notice(*line);
  }
}

void JobHost::Draw() const {
  std::vector<std::string> lines;
  for (const auto& [name, progress] : running_) {
    for (std::string& line : progress.LiveLines()) lines.push_back(std::move(line));
  }
  log::SetLiveLines(lines);
}

}  // namespace tarn::cli
