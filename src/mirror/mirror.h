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
#include "mirror/status.h"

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
};

struct CheckReport {
  std::vector<std::string> problems;  // Each with its remedy. Empty if the source is ready.
  std::vector<std::string> notices;
  std::vector<std::string> tables;  // Those that match.
};

// Looks at the source and changes nothing. A failure to connect is a problem, not an exception.
CheckReport CheckSource(const Request& request);

// Stores a new mirror, or updates the stored one of that name, and returns its name. Throws one
// Error that lists whatever is wrong with the source or the warehouse, leaving nothing behind.
std::string Define(const catalog::Lake& lake, const Request& request);

struct RunOptions {
  bool once = false;       // End when the lake holds the state that the source had at the start.
  bool verifying = false;  // End when no verification is asked for, and copy nothing.
  std::stop_token stop;
  int64_t memory_bytes = 0;  // This mirror's share of the budget. 0: all of it.
  // If not null, it is told which tables are streaming.
  maintenance::Autopilot* autopilot = nullptr;
  // Called several times a second, on Run()'s thread.
  std::function<void(const Status&)> on_progress;
};

// Runs a stored mirror until it is stopped, and returns its last status. Passing faults are logged
// and retried with back-off: for ever, or for a short while with `once`. Throws what cannot pass,
// and Code::kConflict if the mirror has another runner.
Status Run(const catalog::Lake& lake, const std::string& name, const RunOptions& options);

std::vector<std::string> List(const catalog::Lake& lake);
std::string WarehouseOf(const catalog::Lake& lake, const std::string& name);
// From stored state, so it works in any process. With `ask_source`, the source of a mirror
// that is not running has a moment to tell how much log it keeps.
Status ReadStatus(const catalog::Lake& lake, const std::string& name, bool ask_source = false);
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
// itself for that long.
std::vector<Verdict> Verify(const catalog::Lake& lake, const std::string& name,
                            const std::stop_token& stop);

// Frees the mirror's slot and publication and forgets it. Its tables stay. With `force` it is
// forgotten even if the source cannot be reached.
void Drop(const catalog::Lake& lake, const std::string& name, bool force = false);

}  // namespace tarn::mirror
