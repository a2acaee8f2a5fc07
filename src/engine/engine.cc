#include "engine/engine.h"

#include <duckdb/main/client_context.hpp>
#include <duckdb/main/connection.hpp>
#include <duckdb/main/database_manager.hpp>

#include "engine/bridge/bind_write.h"
#include "engine/bridge/catalog.h"
#include "engine/bridge/computed_scan.h"
#include "engine/bridge/confine.h"
#include "engine/bridge/deep_json.h"
#include "engine/bridge/errors.h"
#include "engine/bridge/fallible.h"
#include "engine/bridge/faulty_optimizer.h"
#include "engine/bridge/file_system.h"
#include "engine/bridge/macros.h"
#include "engine/bridge/plain/scan.h"
#include "engine/bridge/spread/optimizer.h"
#include "engine/bridge/statement.h"
#include "engine/bridge/steps/run_part.h"
#include "engine/bridge/table_functions.h"
#include "engine/bridge/table_scan.h"
#include "engine/instance.h"
#include "engine/names.h"

namespace tarn::engine {
namespace {

duckdb::DuckDB OpenDatabase(const EngineOptions& options, const SpillFolder& spill) {
  duckdb::DBConfig config;
  config.options.maximum_memory = static_cast<duckdb::idx_t>(options.env.memory.unreserved_bytes());
  config.options.maximum_threads = options.env.threads;
  config.options.temporary_directory = spill.path();
  config.SetOptionByName("autoload_known_extensions", duckdb::Value::BOOLEAN(false));
  config.SetOptionByName("autoinstall_known_extensions", duckdb::Value::BOOLEAN(false));
  // Or one query that meets a fault of DuckDB's would end every session and job.
  config.SetOptionByName("disable_database_invalidation", duckdb::Value::BOOLEAN(true));
  DisableFaultyOptimizer(config);
  return duckdb::DuckDB(nullptr, &config);
}

void AttachLake(duckdb::DuckDB& database, const EngineOptions& options, MemoryLimit& limit) {
  const std::string name(kCatalogName);
  database.GetFileSystem().RegisterSubSystem(MakeFileSystem(options.env.store));
  duckdb::StorageExtension::Register(database.instance->config, name, MakeStorageExtension());
  RegisterTableScan(*database.instance);
  RegisterPlainScan(*database.instance);
  RegisterComputedScan(*database.instance);
  RegisterWriteBinding(*database.instance);
  AddSpreadOptimizer(database.instance->config);  // After the scan's own.
  RegisterPlanParts(*database.instance);

  duckdb::Connection connection(database);
  duckdb::ClientContext& context = *connection.context;
  const Statement statement(context, options.env, limit, NoTables());
  const auto execute = [&](const std::string& sql) {
    if (const auto result = connection.Query(sql); result->HasError()) result->ThrowError();
  };
  execute("SET GLOBAL TimeZone = 'UTC'");
  execute("SET GLOBAL Calendar = 'gregorian'");  // Or it follows the locale.
  execute(Format("ATTACH '' AS {0} (TYPE {0})", name));
  context.RunFunctionInTransaction([&] {
    GuardTableFunctions(context);
    GuardDeepJson(context);
    MarkFallibleFunctions(context);
    AddMacros(context);
    for (const SystemTable& table : options.system_tables) AddSystemView(context, table);
    for (const TableFunction& function : options.table_functions) {
      AddTableFunction(context, function);
    }
    duckdb::DatabaseManager::Get(context).SetDefaultDatabase(context, name);
  });
  execute("DETACH memory");
}

}  // namespace

Engine::Impl::Impl(EngineOptions given)
    : options(std::move(given)),
      spill(options.cache_folder / "spill", options.env.random.Uuid()),
      database(OpenDatabase(options, spill)),
      memory_limit(*database.instance, options.env.memory) {
  AttachLake(database, options, memory_limit);
}

Engine::Engine(EngineOptions options)
    : impl_(Translating("", {}, [&] { return std::make_unique<Impl>(std::move(options)); })) {}

Engine::~Engine() = default;

const std::filesystem::path& Engine::spill_folder() const { return impl_->spill.path(); }

}  // namespace tarn::engine
