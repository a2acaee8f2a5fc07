#include "sql/connection.h"

#include <algorithm>

#include "base/error.h"
#include "dialect/commands.h"
#include "dialect/rewrite.h"
#include "dialect/secrets.h"
#include "mirror/mirror.h"
#include "sql/lake_tables.h"
#include "sql/system_tables.h"

namespace tarn::sql {
namespace {

// Leaves every name to DuckDB.
class DuckDbScope : public dialect::Scope {
  using Parts = std::vector<std::string>;
  std::optional<iceberg::TableName> Resolve(const Parts&, bool) override { return {}; }
  std::optional<std::string> ResolveNamespace(const Parts&) override { return {}; }
  bool Exists(const iceberg::TableName&) override { return false; }
  iceberg::MetadataPtr Load(const iceberg::TableName&) override { return nullptr; }
  bool IsSetting(const std::string&) override { return false; }
  table::Literal Evaluate(const std::string&, const table::Type&) override { return {}; }
};

void Execute(const catalog::Lake& lake, const dialect::DropMirror& drop) {
  if (drop.if_exists && std::ranges::count(mirror::List(lake), drop.name) == 0) return;
  mirror::Drop(lake, drop.name, drop.force);
}

void Execute(const catalog::Lake& lake, const dialect::ResyncTable& resync) {
  mirror::Resync(lake, resync.mirror, resync.table);
}

}  // namespace

engine::EngineOptions EngineOptionsFor(const catalog::Lake& lake) {
  return {
      .env = lake.env, .cache_folder = lake.cache_folder(), .system_tables = SystemTables(lake)};
}

Connection::Connection(const catalog::Lake& lake, engine::Engine& engine)
    : lake_(lake), session_(engine) {}

void Connection::Run(const dialect::Statement& statement, engine::ResultSink& sink) {
  DuckDbScope scope;
  const dialect::Parsed parsed = dialect::Parse(statement, scope);
  const dialect::Command& command = parsed.command;
  try {
    if (const auto* drop = std::get_if<dialect::DropMirror>(&command)) return Execute(lake_, *drop);
    if (const auto* resync = std::get_if<dialect::ResyncTable>(&command)) {
      return Execute(lake_, *resync);
    }
  } catch (const Error& error) {
    throw Error(error.code(), "{}{}", error.what(), dialect::Locate(statement, std::nullopt));
  }
  const auto* query = std::get_if<dialect::Query>(&command);
  const auto* transact = std::get_if<dialect::Transact>(&command);
  if ((query == nullptr && transact == nullptr) || !parsed.settings.empty()) {
    throw Error(Code::kUnsupported, "this statement is not supported");
  }
  const dialect::Rewritten& rewritten = query != nullptr ? query->sql : transact->sql;
  const auto locate = [&](std::optional<size_t> offset) {
    if (offset) offset = rewritten.OriginalOffset(*offset);
    return dialect::Locate(statement, offset);
  };
  try {
    if (session_.transaction_state() == engine::Session::TransactionState::kNone) {
      tables_ = CurrentTables(lake_);
    }
    session_.Run(rewritten.text(), *tables_, sink, locate);
  } catch (const Error& error) {
    throw Error(error.code(), "{}", dialect::MaskQuotedSecrets(error.what(), rewritten.text()));
  }
}

}  // namespace tarn::sql
