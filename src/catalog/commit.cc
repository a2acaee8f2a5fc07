#include "catalog/commit.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/backoff.h"
#include "base/error.h"
#include "base/parallel.h"
#include "catalog/metadata_files.h"

namespace tarn::catalog {
namespace {

using iceberg::MetadataPtr;
using Changes = std::vector<const iceberg::Change*>;

constexpr Duration kFirstWait = std::chrono::milliseconds(10);
// A writer that has just won never waits, so a long wait would only starve the others.
constexpr Duration kLongestWait = std::chrono::milliseconds(500);

class CommitLoop {
 public:
  CommitLoop(const storage::Env& env, Catalog& catalog, const Changes& changes,
             const CommitOptions& options)
      : env_(env), catalog_(catalog), changes_(changes), options_(options) {
    for (const iceberg::Change* change : changes) names_.push_back(change->table());
    TARN_CHECK(std::set(names_.begin(), names_.end()).size() == names_.size());
  }

  std::vector<MetadataPtr> Run() {
    Backoff backoff(env_.random, kFirstWait, kLongestWait);
    std::vector<MetadataPtr> latest = catalog_.LoadAll(names_);
    for (int attempt = 1; !HasLanded(latest); ++attempt) {
      DiscardAttempt();
      if (attempt > options_.max_attempts) {
        throw Error(Code::kConflict, "other writers changed {} first, {} times in a row; try again",
                    Describe(), options_.max_attempts);
      }
      if (attempt > 1 && options_.stop.stop_requested()) {
        throw Error(Code::kCancelled, "the commit to {} was cancelled", Describe());
      }
      CommitResult result = Attempt(latest);
      if (result.outcome == Outcome::kWon) return std::move(result.tables);
      offered_files_ = std::move(result.offered_files);
      if (result.outcome == Outcome::kLost) env_.clock.Sleep(backoff.Next(), options_.stop);
      // A proxy that repeats a request can make a win look like a loss, so look in either case.
      latest = LookAgain();
      if (result.outcome == Outcome::kUnknown && !HasLanded(latest)) ThrowUnknown(result.cause);
    }
    return latest;
  }

 private:
  CommitResult Attempt(const std::vector<MetadataPtr>& latest) {
    const size_t count = changes_.size();
    written_.resize(count);
    std::vector<iceberg::TableCommit> commits(count);
    try {
      ParallelFor(count, kIoThreads,
                  [&](size_t i) { changes_[i]->CheckConflicts(env_, latest[i].get()); });
      ParallelFor(count, kIoThreads, [&](size_t i) {
        commits[i] = changes_[i]->Prepare(env_, latest[i].get(), written_[i]);
      });
      return catalog_.Commit(commits, options_.precondition);
    } catch (const Error& error) {
      if (error.code() == Code::kUnknownOutcome) return {.cause = error.what()};
      DiscardAttempt();
      throw;
    }
  }

  // A commit is atomic, so one table answers for all.
  bool HasLanded(const std::vector<MetadataPtr>& latest) const {
    for (size_t i = 0; i < changes_.size(); ++i) {
      if (latest[i] != nullptr && (changes_[i]->IsIn(*latest[i]) || HasOfferedFile(*latest[i]))) {
        return true;
      }
    }
    return false;
  }

  bool HasOfferedFile(const iceberg::Metadata& table) const {
    return std::ranges::any_of(offered_files_, [&](const std::string& file) {
      return table.file == file ||
             std::ranges::count(table.metadata_log, file, &iceberg::MetadataLogEntry::file) > 0;
    });
  }

  std::vector<MetadataPtr> LookAgain() {
    try {
      return catalog_.LoadAll(names_);
    } catch (const Error& error) {
      ThrowUnknown(error.what());
    }
  }

  [[noreturn]] void ThrowUnknown(const std::string& cause) const {
    throw Error(Code::kUnknownOutcome,
                "the commit to {} may or may not have happened ({}); look before repeating it",
                Describe(), cause);
  }

  void DiscardAttempt() {
    std::vector<std::string> files;
    for (const auto& of_table : std::exchange(written_, {})) {
      files.insert(files.end(), of_table.begin(), of_table.end());
    }
    Discard(env_.store, files);
  }

  std::string Describe() const {
    const std::string first = iceberg::ToString(names_.front());
    return names_.size() == 1 ? "table " + first
                              : Format("table {} and {} more", first, names_.size() - 1);
  }

  const storage::Env& env_;
  Catalog& catalog_;
  const Changes& changes_;
  const CommitOptions& options_;
  std::vector<TableName> names_;
  std::vector<std::vector<std::string>> written_;  // By the last attempt, for each table.
  std::vector<std::string> offered_files_;
};

}  // namespace

std::vector<MetadataPtr> Commit(const storage::Env& env, Catalog& catalog, const Changes& changes,
                                const CommitOptions& options) {
  if (changes.empty()) return {};
  return CommitLoop(env, catalog, changes, options).Run();
}

}  // namespace tarn::catalog
