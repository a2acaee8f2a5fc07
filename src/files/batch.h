#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "files/reader.h"
#include "storage/object_store.h"

namespace tarn::files {

// Versions of files that statements read in place of a listing, and what came of each. Safe from
// any thread.
class Batch {
 public:
  struct Failure {
    size_t file = 0;
    Error error;
  };

  Batch(std::vector<storage::ObjectInfo> files, int64_t at_once);  // Their URLs are in order.

  const std::vector<storage::ObjectInfo>& files() const { return files_; }
  int64_t at_once() const { return at_once_; }  // The most to open at a time.

  // `reader`, with its rows counted. The result must not outlive this.
  std::unique_ptr<Reader> Count(const std::string& url, std::unique_ptr<Reader> reader);
  int64_t RowsOf(size_t file) const;  // The most that any one reader gave.

  void NoteFailure(const std::string& url, const Error& error);
  std::optional<Failure> failure() const;  // The first.

 private:
  class Counter;

  size_t Find(const std::string& url) const;

  std::vector<storage::ObjectInfo> files_;
  int64_t at_once_;
  mutable std::mutex mutex_;
  std::vector<int64_t> rows_;
  std::optional<Failure> failure_;
};

}  // namespace tarn::files
