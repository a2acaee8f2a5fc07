#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "agent/client/runner.h"

namespace tarn::agent {

// Keeps a runner on each of an agent's mirrors. Destroying it stops them. For one thread.
class Mirrors {
 public:
  explicit Mirrors(Site& site) : site_(site) {}
  ~Mirrors();

  // Follows the reply to a poll. No mirror whose log is in `closing` runs.
  void Follow(const Message& reply, const std::set<std::string>& closing);
  bool Reads(const std::string& log_name) const;
  void Break(const std::string& fault);  // Ends every run.
  void Forgive();  // What made them fail may have changed, so they start again at once.

  std::vector<std::string> run_ids() const;
  std::map<std::string, std::string> faults() const;  // Those that last, by mirror.

 private:
  struct Slot {
    std::unique_ptr<Runner> runner;
    std::string log_name;
    std::string revision;  // Of its definition when it last started.
    int failures = 0;      // In a row.
    std::string fault;
    Duration retry_at{};
  };

  void Reap(Slot& slot) const;

  Site& site_;
  std::map<std::string, Slot> slots_;
  bool swept_ = false;
};

}  // namespace tarn::agent
