#include "sql/lake_tables.h"

#include "base/error.h"
#include "catalog/catalog.h"
#include "engine/names.h"
#include "iceberg/table.h"

namespace tarn::sql {
namespace {

class LakeTables : public engine::Tables {
 public:
  explicit LakeTables(const catalog::Lake& lake)
      : env_(lake.env), view_(lake.catalog.CurrentView()) {}

  std::vector<std::string> ListNamespaces() override { return view_->ListNamespaces(); }
  std::vector<std::string> ListTables(const std::string& space) override {
    return view_->ListTables(space);
  }
  std::vector<std::string> ListViews(const std::string&) override { return {}; }

  std::optional<engine::Relation> Find(const std::string& space, const std::string& name,
                                       const engine::AsOf& as_of) override {
    if (as_of.index() != 0) throw Error(Code::kUnsupported, "{} has no history to read", name);
    const auto exact = engine::ResolveName("table", name, ListTables(space));
    if (!exact) return std::nullopt;
    return engine::StoredTable{
        std::make_shared<iceberg::Table>(env_, view_->Load({.space = space, .name = *exact}))};
  }

  engine::Relation Call(const engine::FunctionCall& call) override { Refuse(call.name); }
  std::shared_ptr<table::RowChange> Change(const std::string&, const std::string& name,
                                           table::Operation) override {
    Refuse(name);
  }
  std::shared_ptr<table::RowChange> Create(const std::string&, const std::string& name,
                                           const std::vector<table::Field>&) override {
    Refuse(name);
  }

 private:
  [[noreturn]] static void Refuse(const std::string& name) {
    throw Error(Code::kUnsupported, "cannot change {}: SQL only reads the lake", name);
  }

  storage::Env env_;
  std::shared_ptr<const catalog::View> view_;
};

}  // namespace

std::unique_ptr<engine::Tables> CurrentTables(const catalog::Lake& lake) {
  return std::make_unique<LakeTables>(lake);
}

}  // namespace tarn::sql
