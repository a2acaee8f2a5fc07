#include "engine/engine.h"

#include <duckdb/catalog/catalog.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/main/connection.hpp>
#include <duckdb/main/database.hpp>
#include <duckdb/main/database_manager.hpp>
#include <thread>
#include <utf8proc_wrapper.hpp>

#include "engine/bridge/catalog.h"
#include "engine/bridge/encode.h"
#include "engine/bridge/errors.h"
#include "engine/bridge/fallible.h"
#include "engine/bridge/file_system.h"
#include "engine/bridge/system_views.h"
#include "engine/bridge/table_scan.h"
#include "engine/names.h"
#include "engine/spill_folder.h"

namespace tarn::engine {
namespace {

constexpr std::chrono::microseconds kIdlePause{50};

void Execute(duckdb::Connection& connection, const std::string& sql) {
  const auto result = connection.Query(sql);
  if (result->HasError()) result->ThrowError();
}

// Runs `work`, turning what DuckDB throws into an Error.
template <typename Work>
auto Translating(const std::string& sql, const Session::Locate& locate, const Work& work) {
  try {
    return work();
  } catch (const Error&) {
    throw;
  } catch (const std::exception& exception) {
    const Failure failure = Describe(exception, sql);
    throw Error(failure.code, "{}{}", failure.message, locate ? locate(failure.offset) : "");
  }
}

duckdb::DuckDB OpenDatabase(const EngineOptions& options, const SpillFolder& spill) {
  duckdb::DBConfig config;
  config.options.maximum_memory = static_cast<duckdb::idx_t>(options.env.memory.unreserved_bytes());
  config.options.maximum_threads = options.env.threads;
  config.options.temporary_directory = spill.path();
  config.SetOptionByName("autoload_known_extensions", duckdb::Value::BOOLEAN(false));
  config.SetOptionByName("autoinstall_known_extensions", duckdb::Value::BOOLEAN(false));
  return duckdb::DuckDB(nullptr, &config);
}

void AttachLake(duckdb::DuckDB& database, const EngineOptions& options) {
  const std::string name(kCatalogName);
  database.GetFileSystem().RegisterSubSystem(MakeFileSystem(options.env.store));
  duckdb::StorageExtension::Register(database.instance->config, name,
                                     MakeStorageExtension(options));
  RegisterTableScan(*database.instance);

  duckdb::Connection connection(database);
  duckdb::ClientContext& context = *connection.context;
  Execute(connection, "SET GLOBAL TimeZone = 'UTC'");
  Execute(connection, "SET GLOBAL Calendar = 'gregorian'");  // Or it follows the locale.
  Execute(connection, Format("ATTACH '' AS {0} (TYPE {0})", name));
  context.RunFunctionInTransaction([&] {
    MarkFallibleFunctions(context);
    for (const SystemTable& table : options.system_tables) AddSystemView(context, table);
    duckdb::DatabaseManager::Get(context).SetDefaultDatabase(context, name);
  });
  Execute(connection, "DETACH memory");
}

// Runs `statement` until its first rows are ready. Connection::SendQuery() would do the same, but
// spins while other threads work or wait for a store, taking a core from a running mirror.
duckdb::unique_ptr<duckdb::QueryResult> Start(duckdb::Connection& connection,
                                              duckdb::unique_ptr<duckdb::SQLStatement> statement) {
  using State = duckdb::PendingExecutionResult;
  const auto pending =
      connection.PendingQuery(std::move(statement), duckdb::QueryResultOutputType::ALLOW_STREAMING);
  while (!pending->HasError()) {
    const State state = pending->ExecuteTask();
    if (duckdb::PendingQueryResult::IsResultReady(state)) break;
    if (state == State::BLOCKED) pending->WaitForTask();
    if (state == State::NO_TASKS_AVAILABLE) std::this_thread::sleep_for(kIdlePause);
  }
  if (pending->HasError()) pending->ThrowError();
  return pending->Execute();
}

// DuckDB would take a NUL for the end of the statement, and run what comes before it.
void CheckText(const std::string& sql, const Session::Locate& locate) {
  const bool has_nul = sql.find('\0') != std::string::npos;
  if (!has_nul && duckdb::Utf8Proc::IsValid(sql.data(), sql.size())) return;
  throw Error(Code::kInvalid, "the statement {}; save it as plain UTF-8{}",
              has_nul ? "holds a NUL byte" : "is not valid UTF-8",
              locate ? locate(std::nullopt) : "");
}

}  // namespace

struct Engine::Impl {
  explicit Impl(EngineOptions given)
      : options(std::move(given)),
        spill(options.cache_folder / "spill", options.env.random.Uuid()),
        database(OpenDatabase(options, spill)) {
    AttachLake(database, options);
  }

  EngineOptions options;
  SpillFolder spill;
  duckdb::DuckDB database;
};

Engine::Engine(EngineOptions options)
    : impl_(Translating("", {}, [&] { return std::make_unique<Impl>(std::move(options)); })) {}

Engine::~Engine() = default;

struct Session::Impl {
  explicit Impl(duckdb::DuckDB& database) : connection(database) {
    duckdb::ClientConfig& config = connection.context->config;
    config.enable_progress_bar = true;
    config.print_progress_bar = false;
    config.wait_time = 0;
    Execute(connection, Format("USE {}", kCatalogName));
  }

  duckdb::Connection connection;
};

Session::Session(Engine& engine)
    : impl_(Translating("", {}, [&] { return std::make_unique<Impl>(engine.impl_->database); })) {}

Session::~Session() = default;

void Session::Run(const std::string& sql, ResultSink& sink, const Locate& locate) {
  CheckText(sql, locate);
  duckdb::Connection& connection = impl_->connection;
  Translating(sql, locate, [&] {
    // One statement, such as PIVOT, may stand for several.
    for (auto& statement : connection.ExtractStatements(sql)) {
      const auto result = Start(connection, std::move(statement));
      if (result->HasError()) result->ThrowError();
      if (result->properties.return_type == duckdb::StatementReturnType::QUERY_RESULT) {
        Deliver(*connection.context, *result, sink);
      }
    }
  });
}

void Session::Interrupt() { impl_->connection.Interrupt(); }

std::optional<double> Session::Progress() const {
  const double percent = impl_->connection.GetQueryProgress();
  if (percent <= 0) return std::nullopt;  // A source with no measure may stay at 0.
  return std::min(percent / 100, 1.0);
}

}  // namespace tarn::engine
