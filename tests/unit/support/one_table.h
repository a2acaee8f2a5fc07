#pragma once

#include "base/error.h"
#include "engine/tables.h"

namespace tarn::test {

// A lake whose one table, `default.t`, cannot be changed.
class OneTable : public engine::Tables {
 public:
  using Name = const std::string&;

  explicit OneTable(std::shared_ptr<const table::Table> table) : table_(std::move(table)) {}

  std::vector<std::string> ListNamespaces() override { return {}; }
  std::vector<std::string> ListTables(Name) override { return {"t"}; }
  std::vector<std::string> ListViews(Name) override { return {}; }
  std::optional<engine::Relation> Find(Name, Name name, const engine::AsOf&) override {
    if (name != "t") return std::nullopt;
    return engine::StoredTable{table_};
  }
  engine::Relation Call(const engine::FunctionCall&) override {
    return engine::StoredTable{table_};
  }
  std::shared_ptr<table::RowChange> Change(Name, Name, table::Operation) override { Refuse(); }
  std::shared_ptr<table::RowChange> Create(Name, Name, const std::vector<table::Field>&) override {
    Refuse();
  }

 private:
  [[noreturn]] static void Refuse() { throw Error(Code::kUnsupported, "this lake is only read"); }

  std::shared_ptr<const table::Table> table_;
};

}  // namespace tarn::test
