#pragma once

#include <optional>

#include "catalog/lake.h"
#include "dialect/splitter.h"
#include "engine/engine.h"

namespace tarn::sql {

// For an engine over `lake`, which any number of connections may share. `lake` must outlive it.
engine::EngineOptions EngineOptionsFor(const catalog::Lake& lake);

// Runs Tarn's statements and DuckDB's. For one thread at a time, except where noted.
class Connection {
 public:
  Connection(const catalog::Lake& lake, engine::Engine& engine);

  // Streams the result, if the statement has one. Throws Error, pointing at the user's own text.
  void Run(const dialect::Statement& statement, engine::ResultSink& sink);

  // Safe from any thread. See engine::Session.
  void Interrupt() { session_.Interrupt(); }
  std::optional<double> Progress() const { return session_.Progress(); }

 private:
  const catalog::Lake& lake_;
  std::unique_ptr<engine::Tables> tables_;
  engine::Session session_;
};

}  // namespace tarn::sql
