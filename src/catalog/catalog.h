#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "iceberg/metadata.h"
#include "iceberg/table_commit.h"

namespace tarn::catalog {

using iceberg::TableName;

// The catalog at one instant, so it never shows part of a commit. A table's metadata is read when
// first asked for. Names are exact, and lists sorted. Safe from any thread. It must not outlive its
// catalog.
class View {
 public:
  virtual ~View() = default;

  virtual std::vector<std::string> ListNamespaces() const = 0;
  virtual std::vector<std::string> ListTables(const std::string& space) const = 0;
  // Null if absent. Code::kConflict if later commits have deleted that version.
  virtual iceberg::MetadataPtr Load(const TableName& table) const = 0;
};

enum class Outcome : uint8_t { kWon, kLost, kUnknown };

struct CommitResult {
  Outcome outcome = Outcome::kUnknown;
  std::vector<iceberg::MetadataPtr> tables;  // If won, each table's new version, in order.
  std::string cause;                         // If unknown, what went wrong.
  // If unknown, metadata files that no other attempt can name. A table that has one proves a win.
  std::vector<std::string> offered_files;
};

// The last chance to call a commit off, by throwing. May be empty.
using Precondition = std::function<void()>;

// Names to tables. Safe from any thread.
class Catalog {
 public:
  virtual ~Catalog() = default;

  // False if it was there already. Creating a table creates its namespace too.
  virtual bool CreateNamespace(const std::string& space,
                               const iceberg::Properties& properties = {}) = 0;
  // Such as its location and comment. None if it is absent.
  virtual iceberg::Properties NamespaceProperties(const std::string& space) = 0;
  // False if it was absent. Code::kInvalid if it holds a table.
  virtual bool DropNamespace(const std::string& space) = 0;

  // Forgets the table, and neither reads nor deletes a file. Returns its last metadata file, or
  // nothing if it was absent.
  virtual std::optional<std::string> DropTable(const TableName& table) = 0;
  // Code::kNotFound if `from` is absent, and Code::kExists if `to` is there.
  virtual void RenameTable(const TableName& from, const TableName& to) = 0;
  // Names a table that exists as files. Code::kExists if the name is taken, and Code::kInvalid if
  // its location overlaps another table's.
  virtual iceberg::MetadataPtr RegisterTable(const TableName& table,
                                             const std::string& metadata_file) = 0;

  virtual std::shared_ptr<const View> CurrentView() = 0;
  // The tables as they were at one instant, in order. Null for one that is absent.
  virtual std::vector<iceberg::MetadataPtr> LoadAll(const std::vector<TableName>& tables) = 0;

  // Changes all of the tables, each named once, or none. It tries once: use catalog::Commit().
  // `precondition` runs when all is ready, just before the swap. After an exception nothing has
  // changed. A location that overlaps another table's is Code::kInvalid.
  virtual CommitResult Commit(const std::vector<iceberg::TableCommit>& commits,
                              const Precondition& precondition) = 0;

  iceberg::MetadataPtr Load(const TableName& table) { return LoadAll({table}).front(); }
  std::vector<std::string> ListNamespaces() { return CurrentView()->ListNamespaces(); }
  std::vector<std::string> ListTables(const std::string& space) {
    return CurrentView()->ListTables(space);
  }
};

}  // namespace tarn::catalog
