#include "sql/dynamic/scenes.h"

#include <utility>

#include "dialect/commands.h"
#include "engine/names.h"
#include "sql/lake_scope.h"
#include "sql/statement_tables.h"

namespace tarn::sql {
namespace {

struct Shared {
  const catalog::Lake& lake;
  std::filesystem::path spill_folder;
  std::stop_token stop;
  std::shared_ptr<engine::ScanCounts> counts;
  Settings settings;
  Folders folders{lake};
  storage::DiskCache cache{lake.cache_folder() / "blocks",
                           storage::DiskCache::ConfiguredCapacity(lake.folder)};
};

class LakeScene final : public dynamic::Scene {
 public:
  explicit LakeScene(Shared& shared)
      : shared_(shared),
        transaction_(shared.lake, shared.folders),
        tables_(shared.lake, transaction_, shared.settings,
                {std::make_shared<files::Findings>(files::Hints()), shared.counts, shared.cache},
                shared.spill_folder, shared.stop) {
    tables_.purpose().space = engine::kDefaultNamespace;
    tables_.purpose().in_transaction = true;  // It gets no second attempt at inferring columns.
    transaction_.Namespaces();                // Its instant is that of its first look.
  }

  engine::Tables& tables() override { return tables_; }

  std::string Rewrite(const std::string& stored_query) override {
    LakeScope scope(transaction_, shared_.settings, std::string(engine::kDefaultNamespace));
    return dialect::RewriteQuery(stored_query, scope).text();
  }

  std::optional<TableName> FindTable(const TableName& name) override {
    const std::optional<Object> object = transaction_.Find(name);
    if (!object || object->kind != Object::Kind::kTable) return std::nullopt;
    return object->name;
  }

 private:
  Shared& shared_;
  Transaction transaction_;
  StatementTables tables_;
};

}  // namespace

dynamic::Refresher MakeRefresher(const catalog::Lake& lake, engine::Engine& engine,
                                 const std::stop_token& stop,
                                 std::shared_ptr<engine::ScanCounts> counts) {
  if (!counts) counts = std::make_shared<engine::ScanCounts>();
  const std::shared_ptr<Shared> shared(
      new Shared{lake, engine.spill_folder(), stop, std::move(counts)});
  return {lake, engine, [shared] { return std::make_unique<LakeScene>(*shared); }, stop};
}

}  // namespace tarn::sql
