#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "catalog/lake.h"
#include "iceberg/alteration.h"
#include "iceberg/table_commit.h"
#include "mirror/status.h"
#include "source/prerequisite.h"

namespace tarn::maintenance {
class Autopilot;
}

// What commands and statements may do with mirrors.
namespace tarn::mirror {

// Some tables, and what is said of them. What is absent stays as it is.
struct TableChoice {
  std::string pattern;  // Of one table, if either of the others is there.
  std::optional<std::vector<iceberg::PartitionTerm>> partitioning;
  std::optional<std::set<std::string>> excluded;
};

// A mirror as the user asked for it. What is left empty takes its stored value, or its default.
struct Request {
  std::string source_url;  // May hold a password.
  std::string name;
  std::vector<std::string> tables;  // Patterns such as "public.*".
  std::string warehouse;
  std::map<std::string, std::string> options;
  std::vector<TableChoice> choices;  // Of tables that the patterns take in.
  bool only_new = false;             // Code::kExists if there is a mirror of that name.
  std::string agent;                 // With its source's name, in place of the URL.
  std::string agent_source;
};

struct CheckReport {
  struct Table {
    std::string name;
    std::vector<std::string> problems;
    std::vector<std::string> notices;
  };

  source::Prerequisites prerequisites;
  std::vector<std::string> notices;
  std::vector<Table> tables;  // Those that match.

  // With those of the tables. Each problem has its remedy, and there is none if all is ready.
  std::vector<std::string> AllProblems() const;
  std::vector<std::string> AllNotices() const;
};

// Looks at the source and changes nothing. A failure to connect is a problem, not an exception.
CheckReport CheckSource(const Request& request);
// The same, with whatever in the lake would stop Define() from making a new mirror.
CheckReport CheckNew(const catalog::Lake& lake, const Request& request);

// Stores a new mirror, or updates the stored one of that name, and returns its name. Throws one
// Error that lists whatever is wrong with the source or the warehouse, leaving nothing behind.
std::string Define(const catalog::Lake& lake, const Request& request);

// What a runner needs whose lake is at the other end of a network.
class Outpost {
 public:
  virtual ~Outpost() = default;
  virtual std::string UrlOf(const std::string& source) = 0;
  virtual bool BackUp() = 0;  // As catalog::TryBackUp().
};

struct RunOptions {
  bool once = false;       // End when the lake holds the state that the source had at the start.
  bool verifying = false;  // End when no verification is asked for, and copy nothing.
  std::stop_token stop;
  int64_t memory_bytes = 0;  // This mirror's share of the budget. 0: all of it.
  // If not null, it is told which tables are streaming.
  maintenance::Autopilot* autopilot = nullptr;
  // Called several times a second, on Run()'s thread.
  std::function<void(const Status&)> on_progress;
  Outpost* outpost = nullptr;  // An agent's mirror runs only with one.
};

// Runs a stored mirror until it is stopped, and returns its last status. Passing faults are logged
// and retried with back-off: for ever, or for a short while with `once`. Throws what cannot pass,
// and Code::kConflict if the mirror has another runner.
Status Run(const catalog::Lake& lake, const std::string& name, const RunOptions& options);

std::vector<std::string> List(const catalog::Lake& lake);
// Those that `agent` runs. With an empty name, those that no agent does.
std::vector<std::string> ListOf(const catalog::Lake& lake, const std::string& agent);
std::string WarehouseOf(const catalog::Lake& lake, const std::string& name);
// From stored state, so it works in any process. With `ask_source`, the source of a mirror
// that is not running has a moment to tell how much log it keeps.
Status ReadStatus(const catalog::Lake& lake, const std::string& name, bool ask_source = false);
// What the lake calls each of the tables of `status`, in order.
std::vector<iceberg::TableName> LakeNamesOf(const catalog::Lake& lake, const Status& status);
std::vector<state::Event> ReadEvents(const catalog::Lake& lake, const std::string& name);

// Has the mirror's runner, present or next, copy `table` ("schema.table") afresh.
void Resync(const catalog::Lake& lake, const std::string& name, const std::string& table);
// A runner takes these up within a second, and commits nothing under the old definition meanwhile.
void AddTables(const catalog::Lake& lake, const std::string& name, const TableChoice& choice);
void DropTables(const catalog::Lake& lake, const std::string& name, const std::string& pattern);
void SetOptions(const catalog::Lake& lake, const std::string& name,
                const std::map<std::string, std::string>& options);
// An empty `pattern` stands for the whole mirror. Resuming also allows the copies that wait.
void SetPaused(const catalog::Lake& lake, const std::string& name, const std::string& pattern,
               bool paused);

// Has the mirror's runner compare each table with its source. If there is none, it runs the mirror
// itself for that long, unless that is an agent's to do.
std::vector<Verdict> Verify(const catalog::Lake& lake, const std::string& name,
                            const std::stop_token& stop);

// Frees the mirror's slot and publication and forgets it. Its tables stay. With `force` it is
// forgotten even if the source cannot be reached.
void Drop(const catalog::Lake& lake, const std::string& name, bool force = false);

}  // namespace tarn::mirror
