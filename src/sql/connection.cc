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
  try {
    if (const auto command = dialect::ParseCommand(statement.text)) {
      std::visit([&](const auto& parsed) { Execute(lake_, parsed); }, *command);
      return;
    }
  } catch (const Error& error) {
    throw Error(error.code(), "{}{}", error.what(), dialect::Locate(statement, std::nullopt));
  }
  const dialect::Rewritten rewritten(statement.text);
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
