#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "iceberg/alteration.h"
#include "mirror/options.h"
#include "source/connector.h"

namespace tarn::mirror {

// What the user has said of one table.
struct TableSettings {
  std::set<std::string> excluded;  // Beside those of the option `exclude_columns`.
  std::vector<iceberg::PartitionTerm> partitioning;
  bool paused = false;
};

// The job's definition. The source's URL is the job's secret, unless an agent has it.
struct Definition {
  std::string source;    // For display.
  std::string log_name;  // Of the slot and the publication.
  std::vector<std::string> tables;
  std::string warehouse;
  OptionValues options;
  std::string default_schema = "public";
  std::vector<source::Rule> rules;                // From ADD TABLE and DROP TABLE.
  std::map<std::string, TableSettings> settings;  // By the table's name.
  bool paused = false;
  std::string agent;         // That runs it. Empty if the lake's own processes do.
  std::string agent_source;  // A name in that agent's sources file.

  const TableSettings& Of(const std::string& table) const;
  bool Pauses(const std::string& table) const { return paused || Of(table).paused; }
  Options ParseOptions() const;  // With each table's own exclusions.
  source::Selection Select() const;
};

}  // namespace tarn::mirror
