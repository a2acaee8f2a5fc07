#include "scan/deleted_keys.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <xxhash.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <limits>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "base/parallel.h"
#include "scan/file.h"
#include "scan/projection.h"
#include "table/arrow_schema.h"

namespace tarn::scan {
namespace {

constexpr uint32_t kNone = std::numeric_limits<uint32_t>::max();

// The keys of a batch. Equal rows, and only those, get equal bytes.
class KeyBatch {
 public:
  KeyBatch(const arrow::ArrayVector& columns, int64_t rows) {
    ends_.reserve(rows + 1);
    hashes_.reserve(rows);
    for (int64_t row = 0; row < rows; ++row) {
      for (const auto& column : columns) Append(*column, row, &column == &columns.back());
      ends_.push_back(bytes_.size());
      hashes_.push_back(static_cast<uint32_t>(XXH3_64bits(key(row).data(), key(row).size())));
    }
  }

  size_t size() const { return hashes_.size(); }
  uint32_t hash(size_t row) const { return hashes_[row]; }
  std::string_view key(size_t row) const {
    return {bytes_.data() + ends_[row], ends_[row + 1] - ends_[row]};
  }

 private:
  void Append(const arrow::Array& column, int64_t row, bool last) {
    const bool valid = column.IsValid(row);
    bytes_ += static_cast<char>(valid);
    if (!valid) return;
    const std::string_view value = table::ValueBytes(column, row);
    const auto size = static_cast<uint32_t>(value.size());
    if (!last) bytes_.append(reinterpret_cast<const char*>(&size), sizeof size);
    bytes_ += value;
  }

  std::string bytes_;
  std::vector<size_t> ends_ = {0};
  std::vector<uint32_t> hashes_;
};

// Maps keys to the numbers of files, by open addressing, with no allocation for each key.
class KeyTable {
 public:
  void Add(std::string_view key, uint32_t hash, uint32_t file) {
    if (holders_.size() >= kNone / 4) {
      throw Error(Code::kUnsupported, "the scan has over {} equality deletes; compact the table",
                  kNone / 4);
    }
    if (2 * entries_.size() >= slots_.size()) Grow();
    Slot& slot = slots_[Find(key, hash)];
    if (slot.entry == kNone) {
      slot = {.hash = hash, .entry = static_cast<uint32_t>(entries_.size())};
      entries_.push_back({.offset = bytes_.size(), .size = static_cast<uint32_t>(key.size())});
      bytes_ += key;
    }
    uint32_t& first = entries_[slot.entry].first_holder;
    if (first != kNone && holders_[first].file == file) return;
    holders_.push_back({.file = file, .next = first});
    first = static_cast<uint32_t>(holders_.size() - 1);
  }

  // Tasks list their files oldest first, so the first holder is usually the one that decides.
  bool IsInAny(std::string_view key, uint32_t hash, const std::vector<bool>& files) const {
    const uint32_t entry = slots_[Find(key, hash)].entry;
    if (entry == kNone) return false;
    for (uint32_t i = entries_[entry].first_holder; i != kNone; i = holders_[i].next) {
      if (holders_[i].file < files.size() && files[holders_[i].file]) return true;
    }
    return false;
  }

 private:
  struct Slot {
    uint32_t hash = 0;
    uint32_t entry = kNone;
  };
  struct Entry {
    size_t offset = 0;  // In `bytes_`.
    uint32_t size = 0;
    uint32_t first_holder = kNone;
  };
  struct Holder {
    uint32_t file = 0;
    uint32_t next = kNone;  // One that was added before.
  };

  // The slot that holds `key`, or the free one that would.
  size_t Find(std::string_view key, uint32_t hash) const {
    const size_t mask = slots_.size() - 1;
    for (size_t i = hash & mask;; i = (i + 1) & mask) {
      const Slot& slot = slots_[i];
      if (slot.entry == kNone) return i;
      if (slot.hash != hash) continue;
      const Entry& entry = entries_[slot.entry];
      if (std::string_view(bytes_.data() + entry.offset, entry.size) == key) return i;
    }
  }

  void Grow() {
    const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
    const size_t mask = slots_.size() - 1;
    for (const Slot& slot : old) {
      if (slot.entry == kNone) continue;
      size_t i = slot.hash & mask;
      while (slots_[i].entry != kNone) i = (i + 1) & mask;
      slots_[i] = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(16);
  std::deque<Entry> entries_;
  std::deque<Holder> holders_;
  std::string bytes_;
};

}  // namespace

struct DeletedKeys::Impl {
  struct File {
    uint32_t number = 0;
    std::mutex reading;
    std::atomic<bool> read = false;
  };

  // Keys that a failed read leaves behind do no harm: they are in the file.
  void Read(File& state, const table::ScanTask& task) {
    const std::scoped_lock reading(state.reading);
    if (state.read) return;
    const auto reader = OpenFile(env, task.file);
    const Projection projection(*reader->schema(), task, schema);
    reader->Select({.columns = projection.columns()});
    while (const auto batch = reader->Next().rows) {
      const KeyBatch keys(projection.Apply(*batch, env.memory.pool())->columns(),
                          batch->num_rows());
      const std::scoped_lock lock(table_mutex);
      for (size_t i = 0; i < keys.size(); ++i) by_key.Add(keys.key(i), keys.hash(i), state.number);
    }
    state.read = true;
  }

  storage::Env env;
  table::Schema schema;
  std::mutex files_mutex;
  std::unordered_map<std::string, File> files;
  std::shared_mutex table_mutex;
  KeyTable by_key;
};

DeletedKeys::DeletedKeys(const storage::Env& env, std::vector<table::Field> fields)
    : impl_(std::make_unique<Impl>(env)) {
  // A column that a delete file lacks must be an error: filled in, it would delete other rows.
  for (table::Field& field : fields) {
    impl_->schema.fields.push_back(
        {.id = field.id, .name = std::move(field.name), .type = field.type, .required = true});
  }
}

DeletedKeys::~DeletedKeys() = default;

std::vector<bool> DeletedKeys::Load(std::span<const table::DataFile* const> files,
                                    const std::shared_ptr<const table::NameMapping>& name_mapping) {
  std::vector<std::pair<Impl::File*, const table::DataFile*>> unread;
  std::unique_lock lock(impl_->files_mutex);
  std::vector<bool> chosen(impl_->files.size() + files.size());
  for (const table::DataFile* file : files) {
    const auto [found, fresh] = impl_->files.try_emplace(file->path);
    Impl::File& state = found->second;
    if (fresh) state.number = static_cast<uint32_t>(impl_->files.size() - 1);
    chosen[state.number] = true;
    if (!state.read) unread.emplace_back(&state, file);
  }
  lock.unlock();
  ParallelFor(unread.size(), kIoThreads, [&](size_t i) {
    impl_->Read(*unread[i].first, {.file = *unread[i].second, .name_mapping = name_mapping});
  });
  return chosen;
}

void DeletedKeys::Apply(const arrow::ArrayVector& columns, const std::vector<bool>& files,
                        std::span<uint8_t> live) const {
  const KeyBatch keys(columns, std::ssize(live));
  const std::shared_lock lock(impl_->table_mutex);
  for (size_t row = 0; row < live.size(); ++row) {
    if (live[row] != 0 && impl_->by_key.IsInAny(keys.key(row), keys.hash(row), files))
      live[row] = 0;
  }
}

}  // namespace tarn::scan
