#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "maintenance/census.h"
#include "maintenance/expiry.h"
#include "maintenance/orphans.h"
#include "maintenance/policy.h"
#include "maintenance/work.h"

namespace tarn::maintenance {

// From the property `tarn.maintenance`. Absent if the table does not say.
std::optional<bool> WantsMaintenance(const iceberg::Metadata& metadata);

Tally TallyOf(const ExpiryResult& result);
Tally TallyOf(const OrphanResult& result);

struct Action {
  std::string name;  // Of the procedure that does the same.
  Tally tally;
};

// The steps of keeping one table tidy, in their order. Each does nothing unless it is due, and adds
// what it did to the log and to `actions()`. For one thread at a time.
class Steps {
 public:
  explicit Steps(const Work& work) : work_(work) {}

  // Merges data files, delete files and manifests, in a bounded time. True if more is due. The
  // caller has claimed the table.
  bool Rewrite(Pace pace, CensusTaker& census);
  void Expire(const ExpiryOptions& options);
  void DeleteDue(const iceberg::Metadata& metadata);
  // Once a day.
  void RemoveOrphans(const iceberg::Metadata& metadata);

  const std::vector<Action>& actions() const { return actions_; }

 private:
  void Run(const std::string& name, const std::function<Tally()>& step);

  const Work& work_;
  std::vector<Action> actions_;
};

// Does all that is due, whatever the table's property says. One entry for each kind of action.
std::vector<Action> Maintain(const Work& work);

}  // namespace tarn::maintenance
