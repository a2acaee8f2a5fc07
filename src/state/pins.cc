#include "state/pins.h"

#include <fcntl.h>
#include <xxhash.h>

#include <cerrno>
#include <map>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/file.h"

namespace tarn::state {
namespace {

using Range = std::pair<int64_t, int64_t>;  // Its start and its length.

constexpr int kStartBits = 62;
constexpr uint64_t kStartMask = (uint64_t{1} << kStartBits) - 1;
constexpr int kTagBits = 24;

// The kernel merges ranges that touch, so ids are scattered, by a product that can be undone.
constexpr uint64_t kScatter = 0x9E3779B97F4A7C15;
constexpr uint64_t kGather = 0xF1DE83E19937733D;
static_assert(kScatter * kGather == 1);

// A product carries no bit downwards. This does, and is its own inverse.
uint64_t Fold(uint64_t bits) { return bits ^ (bits >> 32); }

// A range's start holds 62 bits of the snapshot's id. Its length holds the other two, and a tag
// that tells one table's pins from another's.
class Coding {
 public:
  explicit Coding(const std::string& table)
      : hash_(XXH3_64bits(table.data(), table.size())), tag_(hash_ >> (64 - kTagBits)) {}

  Range Encode(int64_t snapshot_id) const {
    const uint64_t bits = (Fold(static_cast<uint64_t>(snapshot_id)) * kScatter) ^ hash_;
    return {static_cast<int64_t>(bits & kStartMask),
            static_cast<int64_t>(1 + ((tag_ << 2) | (bits >> kStartBits)))};
  }

  std::optional<int64_t> Decode(Range range) const {
    const auto rest = static_cast<uint64_t>(range.second - 1);
    if (rest >> 2 != tag_) return std::nullopt;
    const uint64_t bits = static_cast<uint64_t>(range.first) | (rest << kStartBits);
    return static_cast<int64_t>(Fold((bits ^ hash_) * kGather));
  }

 private:
  uint64_t hash_;
  uint64_t tag_;
};

struct flock Describe(int16_t type, Range range) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = range.first, .l_len = range.second};
}

}  // namespace

// One descriptor serves all of a process's pins, so they are counted here.
struct Pins::Locks {
  void Set(int16_t type, Range range) {
    try {
      if (!open_folder) open_folder.emplace(folder, File::Mode::kRead);
    } catch (const Error&) {
      return;
    }
    struct flock lock = Describe(type, range);
    fcntl(open_folder->descriptor(), F_OFD_SETLK, &lock);
  }

  std::filesystem::path folder;
  std::mutex mutex;
  std::optional<File> open_folder;
  std::map<Range, int> counts;
};

class Pins::Pin final : public Hold {
 public:
  Pin(std::shared_ptr<Locks> locks, Range range) : locks_(std::move(locks)), range_(range) {
    const std::scoped_lock lock(locks_->mutex);
    ++locks_->counts[range_];
    locks_->Set(F_RDLCK, range_);
  }
  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;

  ~Pin() override {
    const std::scoped_lock lock(locks_->mutex);
    if (--locks_->counts[range_] > 0) return;
    locks_->counts.erase(range_);
    locks_->Set(F_UNLCK, range_);
  }

 private:
  std::shared_ptr<Locks> locks_;
  Range range_;
};

Pins::Pins(const std::filesystem::path& folder) : locks_(std::make_shared<Locks>()) {
  locks_->folder = folder;
}

std::unique_ptr<Hold> Pins::Add(const std::string& table, int64_t snapshot_id) {
  return std::make_unique<Pin>(locks_, Coding(table).Encode(snapshot_id));
}

// The kernel names any one lock in a range, so each answer leaves two ranges to ask about.
std::set<int64_t> Pins::List(const std::string& table) const {
  const File folder(locks_->folder, File::Mode::kRead);
  const Coding coding(table);
  std::set<int64_t> ids;
  std::vector<Range> unasked = {{0, INT64_MAX}};
  while (!unasked.empty()) {
    const auto [start, length] = unasked.back();
    unasked.pop_back();
    struct flock lock = Describe(F_WRLCK, {start, length});
    if (fcntl(folder.descriptor(), F_OFD_GETLK, &lock) != 0) {
      ThrowFileError("examine the locks on", folder.path(), errno);
    }
    if (lock.l_type == F_UNLCK) continue;
    if (const auto id = coding.Decode({lock.l_start, lock.l_len})) ids.insert(*id);
    if (lock.l_start > start) unasked.emplace_back(start, lock.l_start - start);
    const int64_t end = lock.l_start + lock.l_len;
    if (lock.l_len > 0 && end < start + length) unasked.emplace_back(end, start + length - end);
  }
  return ids;
}

}  // namespace tarn::state
