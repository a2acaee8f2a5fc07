#pragma once

#include <atomic>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <utility>

#include "base/json_fields.h"
#include "console/visits.h"
#include "sql/connection.h"

namespace tarn::console {

struct Script {
  std::string id;  // The page's name for this run, by which it may cancel it.
  std::string sql;
  size_t max_rows = 0;  // Of each statement.
};

// The scripts that are running. Safe from any thread.
class Runs {
 public:
  Runs(Clock& clock, int niceness, std::stop_token stop)
      : clock_(clock), niceness_(niceness), stop_(std::move(stop)) {}

  // Runs the statements in turn, until one fails, the visit ends, or the server stops. The reply
  // has their `results` and `notices`, the state of the `transaction`, and perhaps an `error`.
  json::Json Run(const VisitPtr& visit, sql::Connection& connection, const Script& script);
  void Cancel(const VisitPtr& visit, const std::string& id);

 private:
  struct Running {
    VisitPtr visit;
    std::string id;
    std::atomic<bool> cancelled = false;
  };

  std::shared_ptr<Running> Admit(const VisitPtr& visit, const std::string& id);

  Clock& clock_;
  const int niceness_;
  const std::stop_token stop_;
  std::mutex mutex_;
  std::list<std::weak_ptr<Running>> running_;
};

}  // namespace tarn::console
