#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <optional>
#include <string>

#include "base/error.h"

// DuckDB keeps only the text of an exception that is not its own, so an Error crosses it in
// disguise.
namespace tarn::engine {

[[noreturn]] void ThrowIntoDuckDb(const Error& error);

// Wraps every call from DuckDB that may throw an Error.
template <typename Work>
decltype(auto) Guarded(Work&& work) {
  try {
    return std::forward<Work>(work)();
  } catch (const Error& error) {
    ThrowIntoDuckDb(error);
  }
}

// The same for a call that only binds a statement. Its failure leaves the transaction usable.
[[noreturn]] void ThrowIntoBinder(const Error& error);

template <typename Work>
decltype(auto) GuardedBind(Work&& work) {
  try {
    return std::forward<Work>(work)();
  } catch (const Error& error) {
    ThrowIntoBinder(error);
  }
}

struct Failure {
  Code code = Code::kInvalid;
  std::string message;
  std::optional<size_t> offset;  // In bytes.
};

// Reads an exception that DuckDB threw while running `sql`.
Failure Describe(const std::exception& exception, const std::string& sql);

// Wraps every call into DuckDB, to turn what it throws into an Error. `locate` may be empty.
template <typename Work>
auto Translating(const std::string& sql,
                 const std::function<std::string(std::optional<size_t>)>& locate,
                 const Work& work) {
  try {
    return work();
  } catch (const Error&) {
    throw;
  } catch (const std::exception& exception) {
    const Failure failure = Describe(exception, sql);
    throw Error(failure.code, "{}{}", failure.message, locate ? locate(failure.offset) : "");
  }
}

}  // namespace tarn::engine
