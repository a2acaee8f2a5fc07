#include "cli/run_dynamic.h"

#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "dynamic/scheduler.h"
#include "sql/dynamic/scenes.h"

namespace tarn::cli {

DynamicTables::DynamicTables(const catalog::Lake& lake, LazyEngine& engine,
                             maintenance::Autopilot& autopilot, std::stop_token stop)
    : lake_(lake), engine_(engine), autopilot_(autopilot), stop_(std::move(stop)) {}

void DynamicTables::StartIfAny() {
  if (started() || !dynamic::HasAny(lake_)) return;
  thread_ = std::jthread([this, &engine = engine_.Get()](const std::stop_token& own) {
    std::stop_source either;
    const std::stop_callback on_own(own, [&] { either.request_stop(); });
    const std::stop_callback on_stop(stop_, [&] { either.request_stop(); });
    const std::stop_token stop = either.get_token();
    for (; !stop.stop_requested(); lake_.env.clock.Sleep(std::chrono::seconds(5), stop)) {
      try {
        dynamic::RunSchedule(lake_, sql::MakeRefresher(lake_, engine, stop), autopilot_, stop);
      } catch (const std::exception& failure) {
        log::Warning(Format("cannot refresh the dynamic tables: {}", failure.what()));
      }
    }
  });
}

bool DynamicTables::RunOnce() {
  return !dynamic::HasAny(lake_) ||
         dynamic::RunOnce(lake_, sql::MakeRefresher(lake_, engine_.Get(), stop_), autopilot_,
                          stop_);
}

}  // namespace tarn::cli
