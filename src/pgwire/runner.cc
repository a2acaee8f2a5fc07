#include "pgwire/runner.h"

#include <algorithm>

#include "base/text.h"
#include "pgwire/catalog/translate.h"
#include "pgwire/copy_loader.h"
#include "pgwire/copy_sender.h"
#include "pgwire/protocol/session_sql.h"
#include "pgwire/values.h"

namespace tarn::pgwire {
namespace {

using dialect::QuoteName;
using dialect::QuoteString;
using dialect::Tokens;
using Kind = Verb::Kind;

struct Discard final : TypedSink {
  void Begin(const engine::ResultHeader& /*header*/) override {}
  void Row(std::span<const engine::Cell> /*cells*/) override {}
};

Verb QueryVerb(const std::string& sql) {
  Verb verb = FindVerb(Tokens(sql));
  if (verb.kind == Kind::kQuery) return verb;
  throw Failure(sqlstate::kUnsupported, "a cursor or a COPY takes only a query");
}

}  // namespace

Runner::Runner(Backend::Parts parts, Identity identity, Channel& channel, const Limits& limits)
    : channel_(channel),
      max_cursors_(limits.portals),
      identity_(std::move(identity)),
      spool_space_{parts.engine.spill_folder(), limits.spooled_bytes},
      backend_(std::move(parts)),
      settings_(backend_, identity_.user, identity_.admin) {}

void Runner::Configure(const std::vector<std::pair<std::string, std::string>>& settings) {
  for (const auto& [given, value] : settings) {
    const std::string name = ToLower(given);
    if (name == "replication") {
      throw Fatal(sqlstate::kUnsupported,
                  "Tarn has no log to replicate; connect without replication");
    }
    if (settings_.Has(name)) {
      settings_.Set(name, value);
    } else {
      startup_.push_back(Format("SET {} = {}", QuoteName(name), QuoteString(value)));
      backend_.Ask(startup_.back());
    }
  }
  settings_.KeepAsInitial();
}

std::string Runner::Run(const Request& request, engine::ResultSink& sink) {
  ++backend_.tally().statements;
  try {
    std::string tag = Dispatch(request, sink);
    if (!request.more) EndBatch();
    return tag;
  } catch (const Error&) {
    ++backend_.tally().failures;
    throw;
  }
}

void Runner::EndBatch() {
  if (transaction_.status() == reply::Status::kIdle) CloseCursors();
  transaction_.EndBatch();
}

std::string Runner::Dispatch(const Request& request, engine::ResultSink& sink) {
  const Verb& verb = request.verb;
  if (verb.kind == Kind::kQuery || verb.kind == Kind::kWrite)
    return verb.Tag(Forward(request, sink));
  const Tokens tokens(request.statement.text);
  if (verb.ends_transaction()) {
    ReadEnd(tokens);
    CloseCursors();
    if (verb.kind == Kind::kCommit) return transaction_.Commit() ? "COMMIT" : "ROLLBACK";
    transaction_.Rollback();
    return verb.name;
  }
  if (verb.kind == Kind::kSavepoint && verb.name == "ROLLBACK") {
    transaction_.RollBackTo(ReadLastName(tokens));
    return verb.name;
  }
  transaction_.CheckUsable();
  if (FindCopyStream(tokens)) return verb.Tag(RunCopy(tokens, request));
  if (verb.kind == Kind::kCursor) return verb.Tag(RunCursorStatement(tokens, request, sink));
  if (verb.kind == Kind::kBegin) {
    transaction_.Begin(ReadBegin(tokens));
  } else if (verb.kind == Kind::kSavepoint && verb.name == "RELEASE") {
    transaction_.Release(ReadLastName(tokens));
  } else if (verb.kind == Kind::kSavepoint) {
    transaction_.Save(ReadLastName(tokens));
  } else if (verb.kind != Kind::kSession) {
    return verb.Tag(Forward(request, sink));
  } else if (!RunSessionStatement(tokens, request.more)) {
    Forward(request, sink);
    settings_.Refresh();
  }
  return verb.name;
}

Runner::Rows Runner::Forward(const Request& request, engine::ResultSink& sink) {
  transaction_.Enter(request.verb, request.more);
  return backend_.Run(Translated(request.statement, request.verb), request.logged,
                      request.verb.reads(), sink);
}

Runner::Rows Runner::ForwardQuery(const std::string& query, const Request& outer,
                                  engine::ResultSink& sink) {
  return Forward({{query, outer.statement.line}, outer.logged, QueryVerb(query)}, sink);
}

dialect::Statement Runner::Translated(const dialect::Statement& statement, const Verb& verb) {
  if (verb.kind == Kind::kQuery || verb.kind == Kind::kWrite) {
    identity_.settings = settings_.values();
    return {Translate(statement.text, identity_), statement.line};
  }
  const auto name = verb.kind == Kind::kShow ? ReadShow(Tokens(statement.text)) : std::nullopt;
  if (!name || !settings_.Has(*name)) return {TranslateConstants(statement.text), statement.line};
  return {Format("SELECT {} AS {}", QuoteString(settings_.values().at(*name)),
                 QuoteName(Settings::Spelling(*name)))};
}

Shape Runner::Describe(const dialect::Statement& statement, const Verb& verb) {
  if (!verb.may_have_rows()) return {};
  transaction_.CheckUsable();
  const Tokens tokens(statement.text);
  if (FindCopyStream(tokens)) return {};
  if (verb.kind != Kind::kCursor) return backend_.Describe(Translated(statement, verb));
  if (tokens[0].Is("fetch")) return {.result = RequireCursor(ReadLastName(tokens)).header()};
  if (!tokens[0].Is("declare")) return {};
  const std::string query = ReadDeclare(tokens).query;
  return {.outline = Describe({query}, QueryVerb(query)).outline};
}

void Runner::CheckJsonFits(const std::string& query) {
  transaction_.CheckUsable();
  const std::vector<std::string> cells =
      backend_.Ask(Format("SELECT column_name, column_type FROM (DESCRIBE {})", query));
  for (size_t i = 0; i + 1 < cells.size(); i += 2) CheckLoadable(cells[i], cells[i + 1]);
}

// False if the statement is the engine's.
bool Runner::RunSessionStatement(const Tokens& tokens, bool more) {
  using Scope = SetStatement::Scope;
  const bool all = tokens[tokens.size() - 1].Is("all") && tokens.size() <= 3;
  if (tokens[0].Is("unlisten") || (tokens[0].Is("deallocate") && all)) return true;
  if (tokens[0].Is("discard")) {
    if (backend_.state() != engine::Session::TransactionState::kNone) {
      throw Failure(sqlstate::kInTransaction, "DISCARD ALL cannot run inside a transaction");
    }
    cursors_.clear();
    backend_.Reset();
    for (const std::string& statement : startup_) backend_.Ask(statement);
    settings_.Refresh();
  }
  if (tokens[0].IsAny({"discard", "reset"}) && all) {
    settings_.ResetAll();
    return true;
  }
  const std::optional<SetStatement> set = ReadSet(tokens);
  if (!set || (!set->name.empty() && !settings_.Has(set->name))) return false;
  if (set->name.empty()) return true;
  if (set->scope == Scope::kTransaction) {
    transaction_.SetReadOnly(set->value == "on", more);
  } else {
    settings_.Set(set->name, set->value, set->scope == Scope::kLocal);
  }
  return true;
}

// The whole result is kept, since other statements must run between one FETCH and the next.
Runner::Rows Runner::RunCursorStatement(const Tokens& tokens, const Request& request,
                                        engine::ResultSink& sink) {
  if (tokens[0].Is("declare")) {
    const Declare declare = ReadDeclare(tokens);
    if (cursors_.contains(declare.name)) {
      throw Failure(sqlstate::kPortalExists, Format("the cursor {} exists", declare.name));
    }
    if (cursors_.size() == max_cursors_) {
      throw Failure(sqlstate::kPastLimit, Format("{} cursors are open; close one", max_cursors_));
    }
    auto rows = std::make_unique<Spool>(spool_space_);
    ForwardQuery(declare.query, request, *rows);
    cursors_[declare.name] = {std::move(rows), declare.hold};
    return std::nullopt;
  }
  if (tokens[0].Is("close") && tokens[1].Is("all")) {
    cursors_.clear();
    return std::nullopt;
  }
  const std::string name = ReadLastName(tokens);
  Spool& rows = RequireCursor(name);
  if (tokens[0].Is("close")) {
    CloseCursor(name);
    return std::nullopt;
  }
  const int64_t count = ReadFetchCount(tokens);
  if (Discard none; tokens[0].Is("move")) return rows.Read(count, none);
  sink.Begin(rows.header());
  return rows.Read(count, sink);
}

Runner::Rows Runner::RunCopy(const Tokens& tokens, const Request& request) {
  const Copy copy = ReadCopy(tokens);
  if (!copy.target.empty()) {
    const Verb write{Kind::kWrite, "INSERT"};
    const Shape shape = Describe({copy.query}, QueryVerb(copy.query));
    const Fields columns = FieldsOf(shape.result.value());
    if (std::ranges::count(columns, Oid::kJson, &reply::Field::type) > 0) CheckJsonFits(copy.query);
    transaction_.Enter(write, /*more=*/true);
    return LoadCopy(channel_, copy, columns, [&](std::string sql) {
      Discard none;
      backend_.Run({std::move(sql)}, request.logged, /*reads=*/false, none);
    });
  }
  CopySender sender(channel_, copy);
  const Rows rows = ForwardQuery(copy.query, request, sender);
  sender.Finish();
  return rows;
}

const Spool* Runner::FindCursor(const std::string& name) const {
  const auto found = cursors_.find(name);
  return found == cursors_.end() ? nullptr : found->second.rows.get();
}

Spool& Runner::RequireCursor(const std::string& name) {
  if (const auto found = cursors_.find(name); found != cursors_.end()) return *found->second.rows;
  throw Failure(
      sqlstate::kNoPortal,
      Format("there is no cursor {}; one without WITH HOLD ends with its transaction", name));
}

void Runner::CloseCursors() {
  std::erase_if(cursors_, [](const auto& entry) { return !entry.second.hold; });
}

}  // namespace tarn::pgwire
