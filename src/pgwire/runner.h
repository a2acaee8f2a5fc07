#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "pgwire/backend.h"
#include "pgwire/catalog/relations.h"
#include "pgwire/channel.h"
#include "pgwire/settings.h"
#include "pgwire/spool.h"
#include "pgwire/transaction.h"

namespace tarn::pgwire {

struct Request {
  dialect::Statement statement;  // With its parameters' values.
  std::string_view logged;       // Without them.
  Verb verb;
  bool more = true;  // It may not be the last of its batch.
};

// Runs one session's statements as PostgreSQL's clients expect: those about the session here, and
// the rest through the backend.
class Runner {
 public:
  Runner(Backend::Parts parts, Identity identity, Channel& channel, const Limits& limits);

  Backend& backend() { return backend_; }
  Settings& settings() { return settings_; }
  Transaction& transaction() { return transaction_; }
  SpoolSpace& spool_space() { return spool_space_; }

  // With the settings of a startup message.
  void Configure(const std::vector<std::pair<std::string, std::string>>& settings);

  // Returns the command's tag. A COPY sends or reads its rows by itself.
  std::string Run(const Request& request, engine::ResultSink& sink);
  Shape Describe(const dialect::Statement& statement, const Verb& verb);
  void EndBatch();
  // A Failure if JSON would not load exactly into a column like one of the query's.
  void CheckJsonFits(const std::string& query);

  const Spool* FindCursor(const std::string& name) const;  // Null if none was declared.
  void CloseCursor(const std::string& name) { cursors_.erase(name); }

 private:
  struct Cursor {
    std::unique_ptr<Spool> rows;
    bool hold = false;  // It outlasts its transaction.
  };
  using Rows = std::optional<int64_t>;

  std::string Dispatch(const Request& request, engine::ResultSink& sink);
  Rows Forward(const Request& request, engine::ResultSink& sink);
  Rows ForwardQuery(const std::string& query, const Request& outer, engine::ResultSink& sink);
  dialect::Statement Translated(const dialect::Statement& statement, const Verb& verb);
  bool RunSessionStatement(const dialect::Tokens& tokens, bool more);
  Rows RunCursorStatement(const dialect::Tokens& tokens, const Request& request,
                          engine::ResultSink& sink);
  Rows RunCopy(const dialect::Tokens& tokens, const Request& request);
  Spool& RequireCursor(const std::string& name);
  void CloseCursors();

  Channel& channel_;
  size_t max_cursors_;
  Identity identity_;
  SpoolSpace spool_space_;
  Backend backend_;
  Settings settings_;
  std::vector<std::string> startup_;  // Gives a new connection the engine's startup settings.
  Transaction transaction_{backend_, settings_};
  std::map<std::string, Cursor> cursors_;
};

}  // namespace tarn::pgwire
