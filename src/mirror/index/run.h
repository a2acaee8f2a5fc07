#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "base/file.h"
#include "mirror/index/key_hash.h"

struct XXH3_state_s;

namespace tarn::mirror {

struct Entry {
  KeyHash hash;
  uint32_t file = 0;  // An index into its run's data_files().
  uint32_t position = 0;
  int64_t inserted_at = 0;  // Kept here so that an update need not read the row that it replaces.

  bool operator<(const Entry& other) const { return hash < other.hash; }
};

// An immutable local file with an entry for each row of some data files, sorted by hash. Rows whose
// deletion is committed may be missing. It is mapped, so it lives in the page cache, and outlives
// the removal of its file. It is not synced: a checksum finds what a power cut left.
class SortedRun {
 public:
  // Null if the file is damaged, unfinished or of another version.
  static std::shared_ptr<const SortedRun> Open(const File& file, bool verify);
  SortedRun(const SortedRun&) = delete;
  SortedRun& operator=(const SortedRun&) = delete;
  ~SortedRun();

  std::span<const Entry> entries() const { return entries_; }
  const std::vector<std::string>& data_files() const { return data_files_; }
  const std::filesystem::path& path() const { return path_; }
  void RemoveFile() const;

  // The first entry at or after `from` whose hash is not below `hash`.
  size_t LowerBound(const KeyHash& hash, size_t from) const;

 private:
  explicit SortedRun(const File& file);

  std::filesystem::path path_;
  std::span<char> mapping_;
  std::span<const Entry> entries_;
  std::vector<std::string> data_files_;
};
using RunPtr = std::shared_ptr<const SortedRun>;

// Writes a run with a new name in `folder`. Destroying it before Finish() leaves no file.
class RunWriter {
 public:
  RunWriter(const std::filesystem::path& folder, const std::string& name);
  ~RunWriter();

  void Append(std::span<const Entry> sorted);
  // Appends the entries of `runs` in order. `keep` may change one, or drop it.
  void AppendMerged(const std::vector<RunPtr>& runs,
                    const std::function<bool(size_t run, Entry&)>& keep,
                    const std::stop_token& stop);
  RunPtr Finish(const std::vector<std::string>& data_files);

 private:
  void Write(std::string_view bytes);

  File file_;
  std::shared_ptr<XXH3_state_s> checksum_;
  int64_t size_ = 0;
  bool finished_ = false;
};

}  // namespace tarn::mirror
