#include "engine/bridge/errors.h"

#include <algorithm>
#include <cerrno>
#include <duckdb/common/error_data.hpp>

#include "base/text.h"

namespace tarn::engine {
namespace {

using duckdb::ExceptionType;

constexpr const char* kCodeKey = "tarn_code";

std::optional<int64_t> ExtraNumber(const duckdb::ErrorData& error, const char* key) {
  const auto entry = error.ExtraInfo().find(key);
  if (entry == error.ExtraInfo().end()) return std::nullopt;
  return std::stoll(entry->second);
}

Code CodeOf(const duckdb::ErrorData& error) {
  switch (error.Type()) {
    case ExceptionType::INTERRUPT:
      return Code::kCancelled;
    case ExceptionType::NOT_IMPLEMENTED:
    case ExceptionType::MISSING_EXTENSION:
      return Code::kUnsupported;
    case ExceptionType::PERMISSION:
      return Code::kDenied;
    case ExceptionType::INTERNAL:
    case ExceptionType::FATAL:
      return Code::kInternal;
    case ExceptionType::IO:
      if (ExtraNumber(error, "errno") == ENOENT) return Code::kNotFound;
      return ExtraNumber(error, "errno") == ENOSPC ? Code::kNoSpace : Code::kUnavailable;
    default:
      return Code::kInvalid;
  }
}

// Never as ExceptionType::INTERNAL, which would close the database for every session.
[[noreturn]] void ThrowAs(ExceptionType type, const Error& error) {
  throw duckdb::Exception({{kCodeKey, std::to_string(static_cast<int>(error.code()))}}, type,
                          error.what());
}

}  // namespace

void ThrowIntoDuckDb(const Error& error) { ThrowAs(ExceptionType::IO, error); }

void ThrowIntoBinder(const Error& error) { ThrowAs(ExceptionType::CATALOG, error); }

Failure Describe(const std::exception& exception, const std::string& sql) {
  const duckdb::ErrorData error(exception);
  Failure failure{.code = CodeOf(error), .message = error.Message()};
  if (const auto code = ExtraNumber(error, kCodeKey)) {
    failure = {.code = static_cast<Code>(*code), .message = error.RawMessage()};
  } else if (failure.code == Code::kCancelled) {
    failure.message = "the statement was cancelled";
  } else if (failure.code == Code::kInternal) {
    failure.message.resize(
        std::min(failure.message.find("\n\nStack Trace:"), failure.message.size()));
  }
  if (const auto position = ExtraNumber(error, "position")) {
    // DuckDB's excerpt shows the rewritten statement, and counts lines from its start.
    failure.message = failure.message.substr(0, failure.message.rfind("\n\nLINE "));
    const auto offset = static_cast<size_t>(*position);
    const auto subtype = error.ExtraInfo().find("error_subtype");
    const bool from_grammar =
        subtype != error.ExtraInfo().end() && subtype->second == "SYNTAX_ERROR";
    failure.offset = from_grammar ? FirstCharacters(sql, offset).size() : offset;
  }
  return failure;
}

}  // namespace tarn::engine
