#include "maintenance/files.h"

#include <xxhash.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "catalog/location.h"
#include "catalog/metadata_name.h"
#include "state/upkeep.h"
#include "storage/url.h"

namespace tarn::maintenance {
namespace {

constexpr int64_t kHeadBytes = 1024;  // Writers put the table's UUID near the start.
constexpr size_t kMaxDeleteThreads = 256;

std::string Plain(std::string_view path) {
  if (path.find("//") == std::string_view::npos && path.find("/.") == std::string_view::npos) {
    return std::string(path);
  }
  return std::filesystem::path(path).lexically_normal().native();
}

}  // namespace

const std::string& UpkeepKey(const iceberg::Metadata& table) {
  return table.uuid.empty() ? table.location : table.uuid;
}

bool MayDeleteFiles(const iceberg::Metadata& table) {
  return ToLower(table.Property("gc.enabled").value_or("true")) == "true";
}

void CheckMayDeleteFiles(const iceberg::Metadata& table, const iceberg::TableName& name) {
  if (!MayDeleteFiles(table)) {
    throw Error(Code::kDenied,
                "table {} sets gc.enabled to false, so its files may belong to other tables too; "
                "set it to true if they do not",
                iceberg::ToString(name));
  }
  if (catalog::MovedTo(table)) {
    throw Error(
        Code::kDenied,
        "table {} is a copy that names the files of the original in {}, so it deletes none; "
        "copy its rows with CREATE TABLE … AS",
        iceberg::ToString(name), table.location);
  }
}

bool PinsExpiredSnapshot(const std::set<int64_t>& pins, const iceberg::Metadata& table) {
  return std::ranges::any_of(pins, [&](int64_t id) {
    return id != state::kEverySnapshot && table.FindSnapshot(iceberg::SnapshotId{id}) == nullptr;
  });
}

Place PlaceOf(std::string_view url) {
  const auto [origin, path] = storage::SplitOrigin(url);
  const size_t colon = origin.find(':');
  Place place{.scheme = ToLower(origin.substr(0, colon)), .path = Plain(path)};
  if (origin.size() > place.scheme.size() + 3) place.authority = origin.substr(colon + 3);
  if (place.scheme == "s3a" || place.scheme == "s3n") place.scheme = "s3";
  if (place.scheme == "file" && place.authority == "localhost") place.authority.clear();
  if (place.scheme == "http" || place.scheme == "https") {
    const storage::Url parsed = storage::ParseUrl(url);
    place = {"s3", parsed.bucket, Plain("/" + parsed.key)};
  }
  return place;
}

uint64_t HashOfFile(std::string_view url) {
  const std::string path = PlaceOf(url).path;
  return XXH3_64bits(path.data(), path.size());
}

size_t HashSet::SlotOf(uint64_t hash) const {
  const size_t mask = slots_.size() - 1;
  size_t slot = hash & mask;
  while (slots_[slot] != 0 && slots_[slot] != hash) slot = (slot + 1) & mask;
  return slot;
}

bool HashSet::Insert(uint64_t hash) {
  if (hash == 0) return !std::exchange(has_zero_, true);
  if (std::exchange(slots_[SlotOf(hash)], hash) == hash) return false;
  if (++size_ > slots_.size() / 4 * 3) {
    const auto old = std::exchange(slots_, std::vector<uint64_t>(slots_.size() * 2));
    for (const uint64_t kept : old) {
      if (kept != 0) slots_[SlotOf(kept)] = kept;
    }
  }
  return true;
}

bool HashSet::Contains(uint64_t hash) const {
  return hash == 0 ? has_zero_ : slots_[SlotOf(hash)] == hash;
}

std::string ReadTableUuid(storage::ObjectStore& store, const storage::ObjectInfo& file) {
  std::string head(static_cast<size_t>(std::min(file.size, kHeadBytes)), '\0');
  store.ReadAt(file.url, 0, head);
  std::erase_if(head, [](char c) { return c == ' ' || c == '\n'; });
  constexpr std::string_view kMember = R"("table-uuid":")";
  if (const size_t member = head.find(kMember); member != std::string::npos) {
    const size_t start = member + kMember.size();
    const size_t end = head.find('"', start);
    if (end != std::string::npos) return head.substr(start, end - start);
  }
  return iceberg::ParseMetadata(store.Get(file.url), file.url).uuid;
}

void DeleteFile(storage::ObjectStore& store, const std::string& url) {
  store.Delete(url);
  if (const auto checksum = catalog::HadoopChecksumFile(url)) store.Delete(*checksum);
}

size_t DeleteThreads(size_t wanted) {
  return wanted == 0 ? kIoThreads : std::min(wanted, kMaxDeleteThreads);
}

void CheckNotStopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error(Code::kCancelled, "the cleanup was cancelled");
}

}  // namespace tarn::maintenance
