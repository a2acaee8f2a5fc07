#include "mirror/net_changes.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <tuple>

#include "base/error.h"
#include "mirror/index/hash_sort.h"

namespace tarn::mirror {
namespace {

using source::ChangeKind;

constexpr int32_t kNone = NetChanges::kNone;

// What one change does to one key.
struct Event {
  KeyHash hash;
  uint32_t change = 0;
  int32_t row = kNone;  // The change's new row, even if that has another key.
  bool removes = false;
  bool adds = false;

  bool operator<(const Event& other) const {
    return std::tie(hash, change) < std::tie(other.hash, other.change);
  }
};

bool HasOldKey(ChangeKind kind) {
  return kind == ChangeKind::kRekey || kind == ChangeKind::kDelete;
}
bool HasRow(ChangeKind kind) {
  return kind != ChangeKind::kDelete && kind != ChangeKind::kTruncate;
}

size_t FirstAt(const source::TableChanges& changes, source::Position position) {
  return std::ranges::lower_bound(changes.commits, position) - changes.commits.begin();
}

size_t FirstThatCounts(const source::TableChanges& changes, const Window& window) {
  const auto last_truncate =
      std::find(changes.kinds.rbegin(), changes.kinds.rend(), ChangeKind::kTruncate);
  return std::max<size_t>(FirstAt(changes, window.from), changes.kinds.rend() - last_truncate);
}

// Sorted by key, so that each key's history is in one piece and the index is probed in order.
std::vector<Event> ListEvents(const KeyedChanges& input, size_t first) {
  std::vector<Event> events;
  events.reserve(input.changes.kinds.size());
  int32_t row = kNone;
  int32_t old = kNone;
  for (uint32_t i = 0; i < input.changes.kinds.size(); ++i) {
    const ChangeKind kind = input.changes.kinds[i];
    const bool has_old = HasOldKey(kind);
    const bool has_row = HasRow(kind);
    old += has_old ? 1 : 0;
    row += has_row ? 1 : 0;
    if (i < first) continue;
    const bool leaves_key = has_old && (!has_row || input.old_keys[old] != input.row_keys[row]);
    if (leaves_key) events.push_back({input.old_keys[old], i, has_row ? row : kNone, true, false});
    if (has_row) {
      const bool replaces = kind != ChangeKind::kInsert && !leaves_key;
      events.push_back({input.row_keys[row], i, row, replaces, true});
    }
  }
  std::vector<Event> scratch(events.size());
  SortByHash<Event>(events, scratch);
  return events;
}

template <typename Visit>
void ForEachKey(std::span<const Event> events, const Visit& visit) {
  for (size_t start = 0, end = 0; start < events.size(); start = end) {
    while (end < events.size() && events[end].hash == events[start].hash) ++end;
    visit(events.subspan(start, end - start));
  }
}

class Resolver {
 public:
  Resolver(const KeyedChanges& input, const Window& window)
      : input_(input),
        first_exact_(window.exact_from > window.from ? FirstAt(input.changes, window.exact_from)
                                                     : 0),
        previous_(input.row_keys.size(), kNone),
        survives_(input.row_keys.size()) {
    result_.origins.assign(input.row_keys.size(), kNone);
  }

  // How many stored rows this key's events may need. A unique key wants all, to see that it is.
  uint32_t CountWanted(std::span<const Event> events) const {
    const auto count = std::ranges::count_if(
        events, [&](const Event& event) { return event.removes || event.change < first_exact_; });
    return count > 0 && input_.unique_key ? std::numeric_limits<uint32_t>::max()
                                          : static_cast<uint32_t>(count);
  }

  void Replay(std::span<const Event> events, std::span<const Match> stored) {
    stored_ = stored;
    std::optional<Grave> last;
    for (const Event& event : events) {
      removed_.reset();
      if (event.change < first_exact_) {
        // A row that changes its key may find a later row under the old one, so it inherits
        // nothing.
        if (Count() > 0) Remove(event.adds && event.removes ? event.row : kNone);
        while (Count() > 0) Remove(kNone);
      } else if (event.removes) {
        if (Count() == 0 || (input_.unique_key && Count() > 1)) {
          throw Error(Code::kCorrupt, "a change in the log matches {} rows in the lake", Count());
        }
        Remove(event.row);
      }
      if (event.adds) pending_.push_back(event.row);
      if (!input_.soft_deletes || event.adds || !removed_) continue;
      removed_->key = event.hash;
      if (event.row != kNone) removed_->mark = Mark::kLeftBehind;
      // With no unique key, every update gives a row another key, and rows cannot come back.
      if (input_.unique_key) {
        last = removed_;
      } else if (event.row == kNone) {
        graves_.push_back(*removed_);
      }
    }
    if (last && Count() == 0) graves_.push_back(*last);
    if (input_.soft_deletes && input_.unique_key &&
        (last || std::ranges::any_of(events, [&](const Event& event) {
           return event.adds && (!event.removes || event.change < first_exact_);
         }))) {
      outdated_.push_back({Buried(events.front().hash), std::numeric_limits<uint32_t>::max()});
    }
    for (const int32_t row : pending_) survives_[row] = 1;
    pending_.clear();
  }

  // The marked rows, if there are any, of keys that came back or were deleted again.
  std::span<const Probe> Outdated() {
    std::ranges::sort(outdated_, {}, &Probe::hash);
    return outdated_;
  }

  NetChanges Finish(std::span<const Match> outdated) {
    for (const Match& match : outdated) result_.deleted.push_back(match.row);
    if (input_.soft_deletes) result_.marks.resize(survives_.size());
    for (const Grave& grave : graves_) {
      if (grave.row == kNone) continue;
      survives_[grave.row] = 1;
      result_.marks[grave.row] = grave.mark;
    }
    for (uint32_t row = 0; row < survives_.size(); ++row) {
      if (previous_[row] != kNone) result_.origins[row] = result_.origins[previous_[row]];
      if (survives_[row] != 0) result_.survivors.push_back(row);
    }
    FindFills();
    for (const Grave& grave : graves_) {
      if (grave.row == kNone) AddStoredRow(grave);
    }
    return std::move(result_);
  }

 private:
  using Mark = NetChanges::Mark;

  // A removed row that stays, marked.
  struct Grave {
    int32_t row = kNone;     // Of the changes.
    int32_t stored = kNone;  // Or else of NetChanges::deleted.
    KeyHash key;
    Mark mark = Mark::kDeleted;
  };

  void AddStoredRow(const Grave& grave) {
    const auto row = static_cast<uint32_t>(result_.origins.size());
    result_.origins.push_back(grave.stored);
    result_.survivors.push_back(row);
    result_.marks.push_back(grave.mark);
    result_.stored_keys.push_back(grave.key);
    for (int column = 0; column < input_.changes.rows->num_columns(); ++column) {
      result_.fills.push_back({row, static_cast<uint32_t>(column)});
    }
  }

  size_t Count() const { return pending_.size() + stored_.size(); }

  void Remove(int32_t heir) {
    if (!pending_.empty()) {
      if (heir != kNone) previous_[heir] = pending_.back();
      removed_ = {.row = pending_.back()};
      pending_.pop_back();
      return;
    }
    removed_ = {.stored = static_cast<int32_t>(result_.deleted.size())};
    if (heir != kNone) result_.origins[heir] = static_cast<int32_t>(result_.deleted.size());
    result_.deleted.push_back(stored_.front().row);
    stored_ = stored_.subspan(1);
  }

  void FindFills() {
    const std::vector<source::Cell>& cells = input_.changes.unchanged;
    const auto place = [](const source::Cell& cell) { return std::pair(cell.row, cell.column); };
    std::vector<int32_t> sources(cells.size());
    for (size_t i = 0; i < cells.size(); ++i) {
      const auto [row, column] = cells[i];
      sources[i] = previous_[row];
      if (sources[i] != kNone) {
        const std::pair<uint32_t, uint32_t> before(sources[i], column);
        const auto found = std::ranges::lower_bound(cells, before, {}, place);
        if (place(*found) == before) sources[i] = sources[found - cells.begin()];
      }
      if (survives_[row] == 0) continue;
      if (sources[i] == kNone && result_.origins[row] == kNone) {
        throw Error(Code::kCorrupt, "an update left a value unchanged that the lake does not hold");
      }
      result_.fills.push_back({row, column, sources[i]});
    }
  }

  const KeyedChanges& input_;
  size_t first_exact_;
  std::vector<int32_t> previous_;  // For each row, the earlier one here that it replaced.
  std::vector<uint8_t> survives_;
  NetChanges result_;
  // The rows that the current key has.
  std::vector<int32_t> pending_;
  std::span<const Match> stored_;
  std::optional<Grave> removed_;  // By the current event.
  std::vector<Grave> graves_;
  std::vector<Probe> outdated_;
};

}  // namespace

bool Truncates(const source::TableChanges& changes, const Window& window) {
  return FirstThatCounts(changes, window) > FirstAt(changes, window.from);
}

source::TableChanges Slice(const source::TableChanges& changes, size_t begin, size_t end) {
  const auto before = std::span(changes.kinds).first(begin);
  const auto kinds = std::span(changes.kinds).subspan(begin, end - begin);
  const auto commits = std::span(changes.commits).subspan(begin, end - begin);
  const int64_t first_row = std::ranges::count_if(before, HasRow);
  source::TableChanges slice{
      .kinds = {kinds.begin(), kinds.end()},
      .commits = {commits.begin(), commits.end()},
      .rows = changes.rows->Slice(first_row, std::ranges::count_if(kinds, HasRow)),
      .old_keys = changes.old_keys->Slice(std::ranges::count_if(before, HasOldKey),
                                          std::ranges::count_if(kinds, HasOldKey))};
  for (const auto [row, column] : changes.unchanged) {
    if (row < first_row || row >= first_row + slice.rows->num_rows()) continue;
    slice.unchanged.push_back({static_cast<uint32_t>(row - first_row), column});
  }
  return slice;
}

NetChanges Resolve(const KeyedChanges& input, const Window& window,
                   const std::function<std::vector<Match>(std::span<const Probe>)>& find) {
  const std::vector<Event> events = ListEvents(input, FirstThatCounts(input.changes, window));
  Resolver resolver(input, window);
  std::vector<Probe> probes;
  ForEachKey(events, [&](std::span<const Event> history) {
    if (const uint32_t wanted = resolver.CountWanted(history); wanted > 0) {
      probes.push_back({history.front().hash, wanted});
    }
  });
  const std::vector<Match> matches = find(probes);
  size_t end = 0;
  ForEachKey(events, [&](std::span<const Event> history) {
    const size_t start = end;
    while (end < matches.size() && probes[matches[end].probe].hash == history.front().hash) ++end;
    resolver.Replay(history, std::span(matches).subspan(start, end - start));
  });
  const std::span<const Probe> outdated = resolver.Outdated();
  return resolver.Finish(outdated.empty() ? std::vector<Match>() : find(outdated));
}

}  // namespace tarn::mirror
