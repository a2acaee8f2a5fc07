#include <atomic>
#include <charconv>
#include <duckdb/main/client_context.hpp>
#include <duckdb/main/connection.hpp>
#include <duckdb/main/materialized_query_result.hpp>
#include <duckdb/parser/expression/cast_expression.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/query_node/select_node.hpp>
#include <duckdb/parser/statement/select_statement.hpp>
#include <duckdb/parser/tableref/emptytableref.hpp>
#include <duckdb/planner/planner.hpp>
#include <duckdb/transaction/meta_transaction.hpp>
#include <thread>
#include <utf8proc_wrapper.hpp>

#include "engine/bridge/adapt.h"
#include "engine/bridge/assignments.h"
#include "engine/bridge/computed_scan.h"
#include "engine/bridge/confine.h"
#include "engine/bridge/encode.h"
#include "engine/bridge/errors.h"
#include "engine/bridge/resolve.h"
#include "engine/bridge/spread/chunks.h"
#include "engine/bridge/spread/task.h"
#include "engine/bridge/statement.h"
#include "engine/bridge/steps/read_plan.h"
#include "engine/bridge/types.h"
#include "engine/bridge/value_type.h"
#include "engine/engine.h"
#include "engine/instance.h"
#include "engine/names.h"

namespace tarn::engine {
namespace {

using StatementPtr = duckdb::unique_ptr<duckdb::SQLStatement>;

constexpr std::chrono::microseconds kIdlePause{50};

// Runs `statement` until its first rows are ready. Connection::SendQuery() would do the same, but
// spins while other threads work or wait for a store, taking a core from a running mirror.
duckdb::unique_ptr<duckdb::QueryResult> Start(duckdb::Connection& connection,
                                              StatementPtr statement) {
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
  auto result = pending->Execute();
  if (result->HasError()) result->ThrowError();
  return result;
}

// DuckDB would take a NUL for the end of the statement, and run what comes before it.
void CheckText(const std::string& sql, const Session::Locate& locate) {
  const bool has_nul = sql.find('\0') != std::string::npos;
  if (!has_nul && duckdb::Utf8Proc::IsValid(sql.data(), sql.size())) return;
  throw Error(Code::kInvalid, "the statement {}; save it as plain UTF-8{}",
              has_nul ? "holds a NUL byte" : "is not valid UTF-8",
              locate ? locate(std::nullopt) : "");
}

StatementPtr SelectCast(const std::string& expression, const table::Type& type) {
  auto parsed = duckdb::Parser::ParseExpressionList(expression);
  if (parsed.size() != 1) throw Error(Code::kInvalid, "expected one value, but found a list");
  auto node = duckdb::make_uniq<duckdb::SelectNode>();
  node->select_list.push_back(
      duckdb::make_uniq<duckdb::CastExpression>(ToDuckDb(type), std::move(parsed[0])));
  node->from_table = duckdb::make_uniq<duckdb::EmptyTableRef>();
  auto select = duckdb::make_uniq<duckdb::SelectStatement>();
  select->node = std::move(node);
  return select;
}

table::Literal CheckedLiteral(const duckdb::Value& value, const table::Type& type) {
  if (value.IsNull()) return {};
  const std::optional<table::Literal> literal = ToLiteral(value, type);
  const bool fits = literal &&
                    (type.kind != table::TypeKind::kFixed ||
                     std::ssize(std::get<std::string>(*literal)) == type.length) &&
                    (type.kind != table::TypeKind::kTime ||
                     std::get<int64_t>(*literal) < duckdb::Interval::MICROS_PER_DAY);
  if (fits) return *literal;
  throw Error(Code::kInvalid, "{} is not a value of the type {}", value.ToString(),
              table::ToString(type));
}

Fault FaultOf(const std::exception& exception) {
  using Type = duckdb::ExceptionType;
  const duckdb::ErrorData error(exception);
  const auto says = [&](const char* key, std::string_view value) {
    const auto found = error.ExtraInfo().find(key);
    return found != error.ExtraInfo().end() && found->second.ends_with(value);
  };
  if (says("error_subtype", "MISSING_ENTRY") && says("type", "Table")) return Fault::kNoTable;
  if (says("error_subtype", "COLUMN_NOT_FOUND")) return Fault::kNoColumn;
  if (says("error_subtype", "NO_MATCHING_FUNCTION") || says("type", "Function")) {
    return Fault::kNoFunction;
  }
  switch (error.Type()) {
    case Type::PARSER:
      return Fault::kSyntax;
    case Type::INVALID_INPUT:
      return Fault::kBadValue;
    case Type::CONVERSION:
      return Fault::kConversion;
    case Type::OUT_OF_RANGE:
      return Fault::kOutOfRange;
    case Type::CONSTRAINT:
      return Fault::kConstraint;
    case Type::OUT_OF_MEMORY:
      return Fault::kOutOfMemory;
    default:
      return Fault::kOther;
  }
}

Outline OutlineOf(const duckdb::Planner& planner) {
  Outline outline{.whole = planner.plan != nullptr};
  for (const duckdb::LogicalType& type : planner.types) {
    if (type.id() == duckdb::LogicalTypeId::UNKNOWN) outline.whole = false;
  }
  for (const auto& [name, parameter] : planner.value_map) {
    size_t number = 0;
    std::from_chars(name.data(), name.data() + name.size(), number);
    outline.parameters[number] = ToValueType(parameter->return_type);
  }
  return outline;
}

}  // namespace

struct Session::Impl {
  explicit Impl(Engine::Impl& engine)
      : engine(engine), connection(engine.database), context(*connection.context) {
    context.config.enable_progress_bar = true;
    context.config.print_progress_bar = false;
    context.config.wait_time = 0;
    GuardFiles(context);
    const Statement statement = Begin(NoTables());
    const auto result = connection.Query(Format("USE {}", kCatalogName));
    if (result->HasError()) result->ThrowError();
  }

  Statement Begin(Tables& tables) {
    return {context, engine.options.env, engine.memory_limit, tables};
  }

  // A list of columns binds each system view that is still unbound, and a user may not read them
  // all. They stay bound.
  void BindSystemViews() {
    duckdb::Connection own(engine.database);
    const Statement statement(*own.context, engine.options.env, engine.memory_limit, NoTables());
    const auto result = own.Query("SELECT count(*) FROM duckdb_columns()");
    if (result->HasError()) result->ThrowError();
  }

  duckdb::vector<StatementPtr> Parse(const std::string& sql, Tables& tables) {
    if (tables.trust() == Trust::kUser) {
      const std::scoped_lock lock(engine.views_mutex);
      if (!engine.views_bound) BindSystemViews();
      engine.views_bound = true;
    }
    const Statement statement = Begin(tables);  // Some pragmas read the catalog as they are parsed.
    auto all = connection.ExtractStatements(sql);
    for (const StatementPtr& parsed : all) Confine(*parsed, tables.trust());
    return all;
  }

  void Run(StatementPtr parsed, Tables& tables, ResultSink& sink) {
    Statement statement = Begin(tables);
    Adapt(context, engine.options, parsed);
    if (interrupted) throw duckdb::InterruptException();
    const auto result = Start(connection, std::move(parsed));
    if (statement.writing()) {
      // The result of a write is whole by now, so nothing in DuckDB can fail any more.
      if (interrupted) throw duckdb::InterruptException();
      statement.change->Finish();
    }
    if (result->properties.return_type == duckdb::StatementReturnType::QUERY_RESULT) {
      Deliver(context, *result, sink);
    } else if (result->type == duckdb::QueryResultType::MATERIALIZED_RESULT) {
      // CREATE TABLE … AS gives a count too, though DuckDB says that it returns nothing.
      auto& counts = result->Cast<duckdb::MaterializedQueryResult>();
      const duckdb::Value count = counts.RowCount() == 1 ? counts.GetValue(0, 0) : duckdb::Value();
      if (!count.IsNull() && count.type().IsIntegral()) sink.Changed(count.GetValue<int64_t>());
    }
  }

  Outline Sketch(StatementPtr parsed, Tables& tables, ResultSink& sink) {
    const Statement statement = Begin(tables);
    Adapt(context, engine.options, parsed);
    const duckdb::StatementType type = parsed->type;
    Outline outline;
    std::optional<ResultHeader> header;
    std::exception_ptr failure;
    context.RunFunctionInTransaction([&] {
      duckdb::Planner planner(context);
      try {
        GuardedBind([&] { planner.CreatePlan(std::move(parsed)); });
      } catch (const std::exception&) {
        failure = std::current_exception();  // Thrown from here, it might fail the transaction.
        return;
      }
      outline = OutlineOf(planner);
      if (outline.whole &&
          planner.properties.return_type == duckdb::StatementReturnType::QUERY_RESULT) {
        header = HeaderOf(type, planner.names, planner.types, sink);
      }
    });
    if (failure) std::rethrow_exception(failure);
    if (header) {
      sink.Begin(*header);
      sink.End();
    }
    return outline;
  }

  // Gives `work` the statements that `sql` stands for. One, such as PIVOT, may stand for several.
  void WithParsed(const std::string& sql, Tables& tables, const Locate& locate,
                  const std::function<void(duckdb::vector<StatementPtr>)>& work) {
    CheckText(sql, locate);
    interrupted = false;
    const JoinedTargets joined(sql);
    const auto locate_joined = [&](std::optional<size_t> offset) {
      if (offset) offset = joined.OriginalOffset(*offset);
      return locate ? locate(offset) : "";
    };
    Translating(joined.text(), locate_joined, [&] {
      try {
        work(Parse(joined.text(), tables));
      } catch (const duckdb::Exception& exception) {
        fault = FaultOf(exception);
        throw;
      }
    });
  }

  // Runs `work` where it can read DuckDB's catalogs, even if a statement has called back to here.
  void Inspect(Tables& tables, const std::function<void()>& work) {
    if (Statement::IsRunning(context)) {
      work();
      return;
    }
    const Statement statement = Begin(tables);
    context.RunFunctionInTransaction([&] { GuardedBind(work); });
  }

  Engine::Impl& engine;
  duckdb::Connection connection;
  duckdb::ClientContext& context;
  std::atomic<bool> interrupted = false;  // DuckDB forgets its own flag between its calls.
  Fault fault = Fault::kOther;
};

Session::Session(Engine& engine)
    : engine_(engine),
      impl_(Translating("", {}, [&] { return std::make_unique<Impl>(*engine.impl_); })) {}

Session::~Session() = default;

void Session::Run(const std::string& sql, Tables& tables, ResultSink& sink, const Locate& locate) {
  impl_->WithParsed(sql, tables, locate, [&](duckdb::vector<StatementPtr> all) {
    for (StatementPtr& parsed : all) impl_->Run(std::move(parsed), tables, sink);
  });
}

Outline Session::Sketch(const std::string& sql, Tables& tables, ResultSink& sink,
                        const Locate& locate) {
  Outline outline{.whole = false};
  impl_->WithParsed(sql, tables, locate, [&](duckdb::vector<StatementPtr> all) {
    if (all.size() == 1) outline = impl_->Sketch(std::move(all[0]), tables, sink);
  });
  return outline;
}

Fault Session::TakeFault() { return std::exchange(impl_->fault, Fault::kOther); }

void Session::Show(std::shared_ptr<const table::ComputedTable> table, ResultSink& sink) {
  Translating("", {}, [&] {
    const auto result = ReadAll(impl_->context, std::move(table));
    Deliver(impl_->context, *result, sink);
  });
}

std::vector<std::string> Session::Describe(const std::string& query, Tables& tables,
                                           const Locate& locate) {
  CheckText(query, locate);
  return Translating(query, locate, [&] {
    auto parsed = impl_->Parse(query, tables);
    if (parsed.size() != 1 || parsed[0]->type != duckdb::StatementType::SELECT_STATEMENT ||
        !parsed[0]->named_param_map.empty()) {
      throw duckdb::BinderException(
          "expected one query with no parameters; a PIVOT in it must list its values with IN");
    }
    std::vector<std::string> names;
    impl_->Inspect(tables, [&] {
      duckdb::Planner planner(impl_->context);
      planner.CreatePlan(std::move(parsed[0]));
      names = planner.names;
    });
    return names;
  });
}

Plan Session::Analyze(const std::string& query, Tables& tables) {
  CheckText(query, {});
  Plan plan;
  Translating(query, {},
              [&] { impl_->Inspect(tables, [&] { plan = ReadPlan(impl_->context, query); }); });
  return plan;
}

table::Literal Session::Evaluate(const std::string& expression, const table::Type& type,
                                 Tables& tables) {
  CheckText(expression, {});
  return Translating("", {}, [&] {
    const Statement statement = impl_->Begin(tables);
    const auto result = impl_->connection.Query(SelectCast(expression, type));
    if (result->HasError()) result->ThrowError();
    if (result->RowCount() != 1 || result->ColumnCount() != 1) {
      throw Error(Code::kInvalid, "expected one value, but found {}", result->RowCount());
    }
    return CheckedLiteral(result->GetValue(0, 0), type);
  });
}

void Session::RunFragment(const std::string& fragment, const Relation& share, Tables& tables,
                          const std::function<void(std::string_view chunk)>& emit) {
  Translating("", {}, [&] {
    const Statement statement = impl_->Begin(tables);
    const auto result = Start(impl_->connection, PlanTask(impl_->connection, fragment, share));
    ChunkEncoder encoder;
    while (const auto rows = result->Fetch()) emit(encoder.Encode(*rows));
    if (result->HasError()) result->ThrowError();
  });
}

void Session::LoadFragment(const std::string& fragment, const Relation& share, Tables& tables,
                           std::shared_ptr<table::RowChange> change) {
  Translating("", {}, [&] {
    Statement statement = impl_->Begin(tables);
    statement.change = std::move(change);
    const auto result = Start(impl_->connection, PlanTask(impl_->connection, fragment, share));
    while (result->Fetch()) {
    }
    if (result->HasError()) result->ThrowError();
    statement.change->Finish();
  });
}

std::optional<Session::Name> Session::Resolve(const std::vector<std::string>& parts, bool for_new,
                                              Tables& tables) {
  std::optional<Name> name;
  Translating("", {}, [&] {
    impl_->Inspect(tables, [&] { name = ResolveTable(impl_->context, parts, for_new); });
  });
  return name;
}

std::optional<std::string> Session::ResolveNamespace(const std::vector<std::string>& parts,
                                                     Tables& tables) {
  std::optional<std::string> name;
  Translating("", {},
              [&] { impl_->Inspect(tables, [&] { name = ResolveSpace(impl_->context, parts); }); });
  return name;
}

Session::TransactionState Session::transaction_state() const {
  duckdb::TransactionContext& transaction = impl_->context.transaction;
  if (transaction.IsAutoCommit() || !transaction.HasActiveTransaction()) {
    return TransactionState::kNone;
  }
  duckdb::MetaTransaction& open = transaction.ActiveTransaction();
  // IsInvalidated() is always false under disable_database_invalidation, for transactions too.
  if (!duckdb::ValidChecker::InvalidatedMessage(open).empty()) return TransactionState::kFailed;
  return open.IsReadOnly() ? TransactionState::kReadOnly : TransactionState::kOpen;
}

void Session::Interrupt() {
  impl_->interrupted = true;
  impl_->connection.Interrupt();
}

std::optional<double> Session::Progress() const {
  const double percent = impl_->connection.GetQueryProgress();
  if (percent <= 0) return std::nullopt;  // A source with no measure may stay at 0.
  return std::min(percent / 100, 1.0);
}

}  // namespace tarn::engine
