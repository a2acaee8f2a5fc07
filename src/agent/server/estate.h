#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "catalog/lake.h"
#include "iceberg/table_commit.h"
#include "mirror/definition.h"

namespace tarn::agent {

// The tables and folders that an agent may write for one mirror. It rests on the mirror's
// definition and on the catalog, never on what the agent has stored. Every refusal is
// Code::kDenied. Safe from any thread.
class Estate {
 public:
  struct Terms {
    std::string stored;
    mirror::Definition definition;
    mirror::Options options;
    source::Patterns chosen;
    source::Patterns chosen_in_lower_case;
  };

  Estate(const catalog::Lake& lake, std::string mirror, std::stop_token stop);

  std::shared_ptr<const Terms> ReadTerms();  // As they are now.

  bool Owns(const iceberg::Metadata& table) const;
  // The name is one that the mirror would give a table that it takes in.
  void NeedChosen(const iceberg::TableName& name);
  // That, and no view or linked table has it, and SQL does not reserve it.
  void NeedUsable(const iceberg::TableName& name);
  // Both chosen and owned. `table` may be null.
  void NeedOwn(const iceberg::TableName& name, const iceberg::Metadata* table);

  // Notes what the catalog has under `name`, which may be null, and returns its latest version.
  iceberg::MetadataPtr Observe(const iceberg::TableName& name, iceberg::MetadataPtr table);
  void Reserve(const iceberg::TableName& name, const std::string& folder);  // For a new table.
  bool IsReserved(const iceberg::TableName& name, const std::string& folder);

  std::string FolderOf(const std::string& url);  // The one of them that holds it.
  bool HasUuid(const std::string& uuid);
  size_t CountTables();
  std::vector<iceberg::TableName> Tables();

 private:
  struct Folder {
    iceberg::TableName table;
    bool reserved = false;
  };

  static bool IsChosen(const Terms& terms, const iceberg::TableName& name);
  std::optional<std::pair<std::string, Folder>> FindFolder(const std::string& url);

  const catalog::Lake& lake_;
  const std::string mirror_;
  const std::stop_token stop_;
  std::mutex mutex_;
  std::shared_ptr<const Terms> terms_;
  std::map<std::string, Folder, std::less<>> folders_;
  std::map<iceberg::TableName, std::string> uuids_;  // As maintenance::UpkeepKey() has them.
  // The last answer of Tables(), since there may be a pattern for each of thousands.
  std::vector<iceberg::TableName> listed_;
  std::shared_ptr<const Terms> listed_under_;
};

}  // namespace tarn::agent
