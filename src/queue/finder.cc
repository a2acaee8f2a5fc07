#include <algorithm>
#include <chrono>
#include <map>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "files/listing.h"
#include "queue/pass.h"
#include "queue/queue.h"
#include "table/literal.h"

namespace tarn::queue {
namespace {

using namespace std::chrono_literals;
using State = Record::State;
using storage::ObjectInfo;

constexpr size_t kChunkFiles = 1'000;
// A folder that is unmounted for a while must not be loaded again.
constexpr Duration kForgetAfter = 24h;
// A local file shows while it is being written.
constexpr Duration kSettleTime = 1s;
constexpr Duration kTimeRounding = 1s;  // A header gives whole seconds, and a listing less.
constexpr Duration kEmptyFileTime = 1min;

// The URL of `last_processed_path`, which starts from the bucket.
std::string Start(const Plan& plan) {
  const std::string& base = plan.source.spellings.front().base;
  const std::string& path = plan.options.last_processed_path;
  if (path.empty()) return "";
  return base.substr(0, base.find('/', base.find("://") + 3) + 1) +
         path.substr(path.starts_with('/') ? 1 : 0);
}

// Walks the listing and the records side by side, a chunk at a time.
class Finder {
 public:
  explicit Finder(Pass& pass)
      : pass_(pass),
        options_(pass.plan.options),
        store_(*pass.plan.source.store),
        place_(pass.plan.source.spellings.front()),
        local_(place_.base.starts_with("file:")),
        listed_(options_.ordered ? std::max(pass.ledger.progress().cursor, Start(pass.plan)) : "") {
  }

  void Run() {
    CheckCursor(pass_.plan, pass_.ledger.progress());
    if (options_.ordered && !listed_.empty()) RevisitFailed();
    files::Pages pages(pass_.plan.source.store, pass_.stop);
    const files::Glob glob(place_.pattern);
    files::Listing listing(pages, place_.base, glob, {}, /*keep_pages=*/false, listed_);
    std::map<std::string, ObjectInfo> chunk;
    while (std::optional<ObjectInfo> file = listing.Next()) {
      if (!Admits(*file)) continue;
      chunk.emplace(file->url, *file);
      if (chunk.size() == kChunkFiles) Compare(std::exchange(chunk, {}), /*last=*/false);
    }
    Compare(std::move(chunk), /*last=*/true);
    LoadFresh();
    LoadNow(std::move(again_));
    // One that removes its files has no history to list, and names may be used again.
    if (options_.ordered && !options_.removes()) Advance();
  }

 private:
  bool Admits(const ObjectInfo& file) {
    if (options_.ordered && file.url < previous_) {
      throw Error(Code::kUnsupported, "{} is not listed in order; use mode = 'unordered'",
                  place_.base);
    }
    previous_ = file.url;
    const Move& move = pass_.plan.move;
    if (move.store && file.url.starts_with(move.folder)) return false;
    for (const std::string& folder : pass_.ledger.progress().archives) {
      if (file.url.starts_with(folder) && !place_.base.starts_with(folder)) return false;
    }
    if (file.size == 0 && local_ && pass_.Now() - file.modified < kEmptyFileTime && !unwritten_)
      unwritten_ = file.url;
    return file.size > 0;
  }

  void Compare(std::map<std::string, ObjectInfo> chunk, bool last) {
    const std::string after = listed_;
    const std::string first = chunk.empty() ? after : std::min(after, chunk.begin()->first);
    const std::string end = last ? "" : chunk.rbegin()->first;
    if (!chunk.empty()) listed_ = std::max(listed_, chunk.rbegin()->first);
    std::vector<Record> due;
    pass_.ledger.VisitRecords(first, end, [&](const Record& record) {
      if (const auto file = chunk.extract(record.file.url)) {
        Meet(file.mapped(), record, due);
      } else if (record.file.url > after) {
        Miss(record);
      }
      return true;
    });
    for (const auto& [url, file] : chunk) MeetNew(file, due);
    pass_.Store();
    for (Record& record : due) {
      fresh_bytes_ += record.file.size;
      fresh_.push_back(std::move(record));
      if (std::ssize(fresh_) >= options_.batch_files || fresh_bytes_ >= options_.batch_bytes)
        LoadFresh();
    }
  }

  void MeetNew(const ObjectInfo& file, std::vector<Record>& due) {
    if (table::IsUtf8(file.url)) return due.push_back({.file = file});
    pass_.ledger.Put({.file = file, .state = State::kFailed, .time = pass_.Now()});
    Report(file, "has a name that is not UTF-8; rename it");
    ++pass_.failed;
  }

  void Meet(const ObjectInfo& file, Record record, std::vector<Record>& due) {
    const bool ignores = options_.on_overwrite == Options::Overwrite::kIgnore;
    const bool leaving = record.state == State::kLeaving && options_.removes();
    // The same bytes may have been sent again since the file was removed.
    if (leaving && file.modified > record.file.modified + kTimeRounding) return MeetNew(file, due);
    if (record.state == State::kIgnored && !ignores) return MeetNew(file, due);
    if (!storage::SameVersion(file, record.file)) {
      if (!record.has_rows() || !ignores || leaving) return MeetNew(file, due);
      Report(file,
             "was overwritten after it was loaded, and is not loaded again; on_overwrite = "
             "'append' or 'replace' would load it");
      pass_.ledger.Put({.file = file, .state = State::kIgnored, .time = record.time});
    } else if (record.state == State::kWaiting) {
      if (!table::IsUtf8(file.url)) return MeetNew(file, due);
      const bool wanted = pass_.eager || record.time <= pass_.Now();
      if (wanted && record.time == Instant()) return due.push_back(std::move(record));
      if (wanted && std::ssize(again_) < options_.batch_files)
        return again_.push_back(std::move(record));
      ++pass_.waiting;
    } else if (std::exchange(record.missing_since, {}) != Instant()) {
      pass_.ledger.Put(record);
      if (leaving) pass_.ledger.AddAction(record);
    }
  }

  // Being unlisted proves little: the pattern may have changed, or the listing be out of order.
  void Miss(Record record) {
    if (record.has_rows() && record.missing_since == Instant()) {
      record.missing_since = pass_.Now();
    } else if (record.has_rows() && pass_.Now() - record.missing_since < kForgetAfter) {
      return;
    } else if (!record.has_rows() || !storage::FindObject(store_, record.file.url)) {
      return pass_.ledger.Forget(record.file.url);
    } else {
      record.missing_since = pass_.Now();
    }
    pass_.ledger.Put(record);
  }

  void Report(const ObjectInfo& file, const char* what) {
    const std::string text = Format("{} {}", file.url, what);
    log::Warning(Format("{}: {}", pass_.plan.label, text));
    pass_.ledger.Log({file.url, pass_.Now(), pass_.Now(), 1, 0, text});
  }

  // Files that were queued again lie before the cursor, where the listing does not go.
  void RevisitFailed() {
    pass_.ledger.VisitRecords("", listed_, [&](const Record& record) {
      if (record.state != State::kWaiting) return true;
      if (const auto file = storage::FindObject(store_, record.file.url); file && file->size > 0) {
        Meet(*file, record, again_);
      } else {
        pass_.ledger.Forget(record.file.url);
      }
      return true;
    });
  }

  void LoadFresh() {
    fresh_bytes_ = 0;
    LoadNow(std::exchange(fresh_, {}));
  }

  void LoadNow(std::vector<Record> files) {
    if (files.empty()) return;
    if (local_) {
      // If one changes meanwhile, reading this version of it fails.
      const auto modified = [](const Record& record) { return record.file.modified; };
      const Duration age = pass_.Now() - modified(std::ranges::max(files, {}, modified));
      if (age < kSettleTime)
        pass_.lake.env.clock.Sleep(std::min(kSettleTime - age, kSettleTime), pass_.stop);
    }
    Load(pass_, std::move(files));
    ActOnLoaded(pass_);
  }

  // Moves the cursor over finished files, with no gap. Those that it passes need no record.
  void Advance() {
    if (listed_.empty()) return;
    std::string& cursor = pass_.ledger.progress().cursor;
    const Instant latest = pass_.Now() - options_.lookback;
    size_t changes = 0;
    pass_.ledger.VisitRecords("", listed_, [&](const Record& record) {
      const std::string& url = record.file.url;
      if (url > cursor && table::IsUtf8(url)) {
        const bool held = (unwritten_ && url > *unwritten_) ||
                          (options_.lookback > Duration() && record.time > latest);
        if (record.state == State::kWaiting || held) return false;
        cursor = url;
      }
      if (record.has_rows()) pass_.ledger.Forget(url);
      if (++changes % kChunkFiles == 0) pass_.Store();
      return true;
    });
    pass_.Store();
  }

  Pass& pass_;
  const Options& options_;
  storage::FileStore& store_;
  const files::Spec::Location& place_;
  const bool local_;
  std::string listed_;  // Records up to this URL have been compared.
  std::string previous_;
  std::optional<std::string> unwritten_;  // The first new local file that is still empty.
  std::vector<Record> fresh_;
  int64_t fresh_bytes_ = 0;
  std::vector<Record> again_;  // They failed before, so they go last.
};

}  // namespace

void CheckCursor(const Plan& plan, const Progress& progress) {
  if (progress.cursor.empty() || progress.cursor.starts_with(plan.source.spellings.front().base))
    return;
  throw Error(
      Code::kInvalid,
      "{} is ordered and has got to {}, so it cannot look elsewhere; drop it, and create another",
      plan.label, progress.cursor);
}

void FindAndLoad(Pass& pass) { Finder(pass).Run(); }

}  // namespace tarn::queue
