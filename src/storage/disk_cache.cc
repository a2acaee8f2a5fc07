#include "storage/disk_cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <ctime>
#include <tuple>
#include <utility>
#include <vector>

#include "base/environment.h"
#include "base/error.h"
#include "base/file.h"
#include "base/units.h"

// An entry is a file named by a hash of its key. It holds the bytes, and then their XXH3, seeded by
// the key. The file `used` counts the space that entries take, and its lock orders evictions.
namespace tarn::storage {
namespace {

namespace fs = std::filesystem;

using Checksum = uint64_t;

constexpr const char* kFormatFolder = "v1";
constexpr const char* kCounterName = "used";
constexpr int64_t kDefaultBytes = int64_t{10} << 30;
constexpr int64_t kMinChargeBytes = 32 << 10;  // It bounds the number of files.
constexpr int64_t kPageBytes = 4 << 10;
constexpr time_t kTouchSeconds = 60;

int64_t Charge(int64_t file_bytes) {
  return std::max(kMinChargeBytes, (file_bytes + kPageBytes - 1) / kPageBytes * kPageBytes);
}

int64_t ChargeFor(size_t bytes) { return Charge(static_cast<int64_t>(bytes + sizeof(Checksum))); }

Checksum Sum(const std::string& key, std::string_view bytes) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), XXH3_64bits(key.data(), key.size()));
}

}  // namespace

DiskCache::DiskCache(fs::path folder, int64_t capacity_bytes)
    : folder_(std::move(folder /= kFormatFolder)), capacity_bytes_(capacity_bytes) {}

int64_t DiskCache::ConfiguredCapacity(const fs::path& folder) {
  if (const auto text = GetEnv("TARN_CACHE_SIZE")) {
    try {
      return *text == "0" ? 0 : ParseBytes(*text);
    } catch (const Error&) {
      throw Error(Code::kInvalid, "TARN_CACHE_SIZE is '{}'; set it to a size such as 20GB, or 0",
                  *text);
    }
  }
  std::error_code failure;
  const uintmax_t disk = fs::space(folder, failure).capacity;
  return failure ? kDefaultBytes : std::min(kDefaultBytes, static_cast<int64_t>(disk / 10));
}

std::optional<std::string> DiskCache::Get(const std::string& key) {
  std::error_code failure;
  const uintmax_t size = fs::file_size(PathOf(key), failure);
  if (failure || size < sizeof(Checksum) || std::cmp_greater(size, capacity_bytes_)) {
    return std::nullopt;
  }
  std::string bytes(size - sizeof(Checksum), '\0');
  if (!Load(key, bytes)) return std::nullopt;
  return bytes;
}

void DiskCache::Put(const std::string& key, std::string_view bytes, Room room) {
  if (Reserve(ChargeFor(bytes.size()), room)) Store(key, bytes);
}

void DiskCache::Read(const std::string& key, int64_t size, int64_t offset, std::span<char> into,
                     const Fetch& fetch, Room room) {
  const int64_t end = offset + std::ssize(into);
  if (into.empty()) return;
  if (capacity_bytes_ < kBlockBytes || offset < 0 || end > size) return fetch(offset, into);
  const auto name = [&](int64_t start) { return Format("{} {} {}", key, size, start); };
  // Whole blocks go straight to the caller. Others pass through `spare`.
  std::string spare;
  const auto place = [&](int64_t from, int64_t to) -> std::span<char> {
    if (from >= offset && to <= end) return into.subspan(from - offset, to - from);
    spare.resize(to - from);
    return spare;
  };
  const auto deliver = [&](int64_t from, std::span<char> bytes) {
    const int64_t first = std::max(from, offset);
    const int64_t count = std::min(from + std::ssize(bytes), end) - first;
    if (bytes.data() == spare.data())
      std::memcpy(&into[first - offset], &bytes[first - from], count);
    return count;
  };

  std::vector<std::pair<int64_t, int64_t>> gaps;
  for (int64_t from = offset / kBlockBytes * kBlockBytes; from < end; from += kBlockBytes) {
    const int64_t to = std::min(from + kBlockBytes, size);
    if (const std::span<char> block = place(from, to); Load(name(from), block)) {
      served_bytes_ += deliver(from, block);
    } else if (!gaps.empty() && gaps.back().second == from) {
      gaps.back().second = to;
    } else {
      gaps.emplace_back(from, to);
    }
  }
  for (const auto& [from, to] : gaps) {
    const std::span<char> bytes = place(from, to);
    fetch(from, bytes);
    deliver(from, bytes);
    const std::string_view all(bytes.data(), bytes.size());
    for (int64_t at = from; at < to; at += kBlockBytes)
      Put(name(at), all.substr(at - from, kBlockBytes), room);
  }
}

fs::path DiskCache::PathOf(const std::string& key) const {
  const XXH128_hash_t hash = XXH3_128bits(key.data(), key.size());
  return folder_ / Format("{:016x}{:016x}", hash.high64, hash.low64);
}

bool DiskCache::Load(const std::string& key, std::span<char> into) const {
  const fs::path path = PathOf(key);
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  const File file(descriptor, path);
  Checksum sum = 0;
  const std::array parts{iovec{into.data(), into.size()}, iovec{&sum, sizeof sum}};
  if (std::cmp_not_equal(readv(descriptor, parts.data(), parts.size()), into.size() + sizeof sum) ||
      sum != Sum(key, {into.data(), into.size()})) {
    return false;
  }
  if (struct stat status{};
      fstat(descriptor, &status) == 0 && std::time(nullptr) - status.st_mtime > kTouchSeconds) {
    futimens(descriptor, nullptr);
  }
  return true;
}

// Writers of one key write the same bytes, and a reader of half of them sees a wrong checksum.
void DiskCache::Store(const std::string& key, std::string_view bytes) const {
  const fs::path path = PathOf(key);
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  if (descriptor < 0) return;
  const File file(descriptor, path);
  Checksum sum = Sum(key, bytes);
  const std::array parts{iovec{const_cast<char*>(bytes.data()), bytes.size()},
                         iovec{&sum, sizeof sum}};
  if (std::cmp_not_equal(writev(descriptor, parts.data(), parts.size()),
                         bytes.size() + sizeof sum)) {
    unlink(path.c_str());
  }
}

bool DiskCache::Reserve(int64_t bytes, Room room) const {
  if (bytes > capacity_bytes_) return false;
  const fs::path path = folder_ / kCounterName;
  int descriptor = open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0) {
    std::error_code ignored;
    fs::create_directories(folder_, ignored);
    descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  }
  if (descriptor < 0) return false;
  const File counter(descriptor, path);
  if (flock(descriptor, LOCK_EX) != 0) return false;
  int64_t used = 0;
  if (pread(descriptor, &used, sizeof used, 0) != sizeof used || used < 0 ||
      used > capacity_bytes_ - bytes) {
    if (room == Room::kSpare) return false;
    used = Evict((capacity_bytes_ - bytes) / 5 * 4);
  }
  used += bytes;
  return pwrite(descriptor, &used, sizeof used, 0) == sizeof used;
}

// Returns what the remaining entries take.
int64_t DiskCache::Evict(int64_t target_bytes) const {
  std::vector<std::tuple<time_t, int64_t, int64_t, std::string>> entries;
  int64_t used = 0;
  std::error_code failure;
  for (fs::directory_iterator entry(folder_, failure);
       !failure && entry != fs::directory_iterator(); entry.increment(failure)) {
    struct stat status{};
    const std::string name = entry->path().filename();
    if (name == kCounterName || stat(entry->path().c_str(), &status) != 0) continue;
    used += Charge(status.st_size);
    entries.emplace_back(status.st_mtim.tv_sec, status.st_mtim.tv_nsec, Charge(status.st_size),
                         name);
  }
  std::ranges::sort(entries);
  for (const auto& [seconds, nanoseconds, bytes, name] : entries) {
    if (used <= target_bytes) break;
    if (unlink((folder_ / name).c_str()) == 0) used -= bytes;
  }
  return used;
}

}  // namespace tarn::storage
