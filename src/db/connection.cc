#include "db/connection.h"

#include <sqlite3.h>

#include <memory>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "db/sqlite_error.h"

namespace tarn::db {
namespace {

constexpr int kBusyTimeoutMs = 15'000;
constexpr int kBusyPollMs = 2;

// SQLite's own handler backs off to 100 ms, and so starves behind a steady writer.
int WaitWhileBusy(void* /*context*/, int attempts) {
  if (attempts >= kBusyTimeoutMs / kBusyPollMs) return 0;
  sqlite3_sleep(kBusyPollMs);
  return 1;
}

int Bind(sqlite3_stmt* statement, int index, const Value& value) {
  if (value.is_null()) return sqlite3_bind_null(statement, index);
  if (value.is_integer()) return sqlite3_bind_int64(statement, index, value.integer());
  const std::string& text = value.text();
  return sqlite3_bind_text64(statement, index, text.data(), text.size(), SQLITE_STATIC,
                             SQLITE_UTF8);
}

Value ReadColumn(sqlite3_stmt* statement, int column) {
  const int type = sqlite3_column_type(statement, column);
  if (type == SQLITE_NULL) return std::nullopt;
  if (type == SQLITE_INTEGER) return static_cast<int64_t>(sqlite3_column_int64(statement, column));
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
  return std::string_view(bytes, sqlite3_column_bytes(statement, column));
}

}  // namespace

int64_t Value::integer() const {
  if (const auto* integer = std::get_if<int64_t>(&value_)) return *integer;
  throw Error(Code::kCorrupt, "the lake's database lacks a number; restore it from a backup");
}

const std::string& Value::text() const {
  if (const auto* text = std::get_if<std::string>(&value_)) return *text;
  throw Error(Code::kCorrupt, "the lake's database lacks a text value; restore it from a backup");
}

void Connection::Closer::operator()(sqlite3* handle) const { sqlite3_close_v2(handle); }

Connection::Connection(const std::filesystem::path& path) : path_(std::filesystem::absolute(path)) {
  CreateFolders(path_.parent_path());
  sqlite3* handle = nullptr;
  const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
  const int result = sqlite3_open_v2(path_.c_str(), &handle, flags, nullptr);
  handle_.reset(handle);
  if (result != SQLITE_OK) throw LastError(handle, path_);
  Configure();
}

void Connection::Configure() {
  // With its side files kept, a lake can still be read on a full or read-only disk.
  int keep = 1;
  sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_PERSIST_WAL, &keep);
  // Processes that make the file at once fail this without SQLite asking a busy handler.
  for (int attempt = 0;; ++attempt) {
    const int result =
        sqlite3_exec(handle_.get(), "PRAGMA journal_mode = WAL", nullptr, nullptr, nullptr);
    if (result == SQLITE_OK) break;
    if (result != SQLITE_BUSY || WaitWhileBusy(nullptr, attempt) == 0) {
      throw LastError(handle_.get(), path_);
    }
  }
  sqlite3_busy_handler(handle_.get(), WaitWhileBusy, nullptr);
  Run("PRAGMA synchronous = FULL");
  Run("PRAGMA foreign_keys = ON");
  Run("PRAGMA journal_size_limit = 16777216");
  Run("PRAGMA temp_store = MEMORY");
}

bool Connection::HasMoved() {
  const std::scoped_lock lock(mutex_);
  int moved = 0;
  sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  return moved != 0;
}

int64_t Connection::Execute(std::string_view sql, Parameters parameters) {
  int64_t changed = 0;
  Transact([&] {
    Query(sql, parameters);
    changed = sqlite3_changes64(handle_.get());
  });
  return changed;
}

std::vector<Row> Connection::Query(std::string_view sql, Parameters parameters) {
  const std::scoped_lock lock(mutex_);
  // Some errors roll a transaction back. If its body went on, each statement would commit alone.
  if (in_transaction_ && sqlite3_get_autocommit(handle_.get()) != 0) {
    throw Error(Code::kUnavailable, "an earlier error undid a change to {}; try again",
                path_.native());
  }
  return Run(sql, parameters);
}

void Connection::Transact(const std::function<void()>& body) {
  RunInTransaction("BEGIN IMMEDIATE", body);
}

void Connection::Snapshot(const std::function<void()>& body) { RunInTransaction("BEGIN", body); }

void Connection::RunInTransaction(std::string_view begin, const std::function<void()>& body) {
  const std::scoped_lock lock(mutex_);
  if (in_transaction_) {
    body();
    return;
  }
  Run(begin);
  in_transaction_ = true;
  try {
    body();
    Commit();
  } catch (...) {
    in_transaction_ = false;
    // This fails only if the error has already rolled back.
    sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
  in_transaction_ = false;
}

void Connection::Commit() {
  const bool writing = sqlite3_txn_state(handle_.get(), nullptr) == SQLITE_TXN_WRITE;
  try {
    Query("COMMIT");
  } catch (const Error& error) {
    if (!writing || SurelyNotCommitted(handle_.get())) throw;
    throw Error(Code::kUnknownOutcome, "a change may or may not have been saved: {}", error.what());
  }
}

std::vector<Row> Connection::Run(std::string_view sql, Parameters parameters) {
  sqlite3* handle = handle_.get();
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(handle, sql.data(), static_cast<int>(sql.size()), &statement, nullptr) !=
      SQLITE_OK) {
    throw LastError(handle, path_);
  }
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(statement, sqlite3_finalize);
  TARN_CHECK(sqlite3_bind_parameter_count(statement) == std::ssize(parameters));
  for (int index = 1; const Value& value : parameters) {
    if (Bind(statement, index++, value) != SQLITE_OK) throw LastError(handle, path_);
  }
  std::vector<Row> rows;
  for (int step = sqlite3_step(statement); step != SQLITE_DONE; step = sqlite3_step(statement)) {
    if (step != SQLITE_ROW) throw LastError(handle, path_);
    Row& row = rows.emplace_back();
    for (int column = 0; column < sqlite3_column_count(statement); ++column) {
      row.push_back(ReadColumn(statement, column));
    }
  }
  return rows;
}

}  // namespace tarn::db
