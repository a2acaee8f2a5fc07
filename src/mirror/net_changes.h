#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "mirror/index/key_index.h"
#include "source/changes.h"

namespace tarn::mirror {

// Which changes count, and how far they can be trusted to meet the rows that they name.
struct Window {
  source::Position from{};
  // A resumed copy holds ranges from several snapshots, of which this is the last. Before it a key
  // may be stored in an old version, a future one, both or neither, so a change replaces them all.
  source::Position exact_from{};
};

// What some changes come to.
struct NetChanges {
  static constexpr int32_t kNone = -1;

  // The value for an unchanged cell of a surviving row.
  struct Fill {
    uint32_t row = 0;
    uint32_t column = 0;
    int32_t source_row = kNone;  // Or none: it is in the stored row, `deleted[origins[row]]`.
  };

  enum class Mark : uint8_t {
    kLive,
    kDeleted,
    kLeftBehind,  // Deleted, and another row goes on as it under a new key.
  };

  std::vector<StoredRow> deleted;
  std::vector<uint32_t> survivors;  // Ascending, of the changes' rows.
  std::vector<int32_t> origins;     // For each of the changes' rows, the deleted row it stems from.
  std::vector<Fill> fills;          // By row.
  // With soft deletes: a mark for each row, and the keys of the stored rows that are to be marked.
  // Those count as rows after the changes' own, with every cell unchanged.
  std::vector<Mark> marks;
  std::vector<KeyHash> stored_keys;
};

struct KeyedChanges {
  const source::TableChanges& changes;
  std::span<const KeyHash> row_keys;
  std::span<const KeyHash> old_keys;
  bool unique_key = false;
  bool soft_deletes = false;
};

// True if the stored rows must be removed before the net changes are worked out.
bool Truncates(const source::TableChanges& changes, const Window& window);

// The changes from `begin` up to `end`.
source::TableChanges Slice(const source::TableChanges& changes, size_t begin, size_t end);

// Does no I/O but through `find`, which is KeyIndex::Find(). Throws Code::kCorrupt if the changes
// do not fit the stored rows.
NetChanges Resolve(const KeyedChanges& input, const Window& window,
                   const std::function<std::vector<Match>(std::span<const Probe>)>& find);

}  // namespace tarn::mirror
