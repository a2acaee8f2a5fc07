#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.h"

namespace tarn::test {

// Passes every call on to another catalog. A test overrides those that it wants to disturb.
class ForwardingCatalog : public catalog::Catalog {
 public:
  explicit ForwardingCatalog(catalog::Catalog& real) : real_(real) {}

  bool CreateNamespace(const std::string& space, const iceberg::Properties& properties) override {
    return real_.CreateNamespace(space, properties);
  }
  iceberg::Properties NamespaceProperties(const std::string& space) override {
    return real_.NamespaceProperties(space);
  }
  bool DropNamespace(const std::string& space) override { return real_.DropNamespace(space); }
  std::optional<std::string> DropTable(const iceberg::TableName& table) override {
    return real_.DropTable(table);
  }
  void RenameTable(const iceberg::TableName& from, const iceberg::TableName& to) override {
    real_.RenameTable(from, to);
  }
  iceberg::MetadataPtr RegisterTable(const iceberg::TableName& table,
                                     const std::string& metadata_file) override {
    return real_.RegisterTable(table, metadata_file);
  }
  std::shared_ptr<const catalog::View> CurrentView() override { return real_.CurrentView(); }
  std::vector<iceberg::MetadataPtr> LoadAll(
      const std::vector<iceberg::TableName>& tables) override {
    return real_.LoadAll(tables);
  }
  catalog::CommitResult Commit(const std::vector<iceberg::TableCommit>& commits,
                               const catalog::Precondition& precondition) override {
    return real_.Commit(commits, precondition);
  }

 protected:
  catalog::Catalog& real_;
};

}  // namespace tarn::test
