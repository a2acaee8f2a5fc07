#include "source/mysql/gtid_set.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <ranges>

#include "base/error.h"
#include "base/hex.h"
#include "base/text.h"
#include "source/mysql/bytes.h"

namespace tarn::source::mysql {
namespace {

constexpr size_t kUuidBytes = 16;

[[noreturn]] void ThrowMalformed() { throw Error(Code::kCorrupt, "a set of GTIDs is malformed"); }

int64_t ParseNumber(std::string_view text, int base) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc() || end != text.end() || value < 0 || value == INT64_MAX)
    ThrowMalformed();
  return value;
}

std::string ParseUuid(std::string hex) {
  std::erase(hex, '-');
  if (hex.size() != 2 * kUuidBytes) ThrowMalformed();
  std::string bytes;
  for (size_t i = 0; i < hex.size(); i += 2) {
    bytes += static_cast<char>(ParseNumber(std::string_view(hex).substr(i, 2), 16));
  }
  return bytes;
}

}  // namespace

GtidSet GtidSet::Parse(std::string_view text) {
  std::string plain = ToLower(text);
  std::erase_if(plain, [](unsigned char c) { return std::isspace(c) != 0; });
  GtidSet set;
  for (const auto item : std::views::split(plain, ',')) {
    std::string origin;
    for (const auto piece : std::views::split(item, ':')) {
      const std::string part(piece.begin(), piece.end());
      if (origin.empty()) {
        origin = ParseUuid(part);
      } else if (std::isdigit(static_cast<unsigned char>(part[0])) == 0) {
        origin = origin.substr(0, kUuidBytes) + part;
      } else {
        const size_t dash = part.find('-');
        set.Add(origin, ParseNumber(part.substr(0, dash), 10),
                ParseNumber(part.substr(dash + 1), 10) + 1);
      }
    }
  }
  return set;
}

void GtidSet::Add(const std::string& origin, int64_t first, int64_t end) {
  std::map<int64_t, int64_t>& runs = runs_[origin];
  auto run = runs.upper_bound(first);
  run = run != runs.begin() && std::prev(run)->second >= first ? std::prev(run)
                                                               : runs.emplace(first, end).first;
  run->second = std::max(run->second, end);
  for (auto next = std::next(run); next != runs.end() && next->first <= run->second;) {
    run->second = std::max(run->second, next->second);
    next = runs.erase(next);
  }
}

bool GtidSet::Contains(const std::string& origin, int64_t first, int64_t end) const {
  const auto runs = runs_.find(origin);
  if (runs == runs_.end()) return false;
  const auto after = runs->second.upper_bound(first);
  return after != runs->second.begin() && std::prev(after)->second >= end;
}

bool GtidSet::Contains(const GtidSet& other) const {
  for (const auto& [origin, runs] : other.runs_) {
    for (const auto& [first, end] : runs) {
      if (!Contains(origin, first, end)) return false;
    }
  }
  return true;
}

std::string GtidSet::ToString() const {
  std::string text;
  for (const auto& [origin, runs] : runs_) {
    text += (text.empty() ? "" : ",") + UuidText(origin.substr(0, kUuidBytes));
    if (origin.size() > kUuidBytes) text += ':' + origin.substr(kUuidBytes);
    for (const auto& [first, end] : runs) {
      text += end == first + 1 ? Format(":{}", first) : Format(":{}-{}", first, end - 1);
    }
  }
  return text;
}

std::string GtidSet::Encode() const {
  const bool tagged =
      std::ranges::any_of(runs_, [](const auto& entry) { return entry.first.size() > kUuidBytes; });
  std::string bytes;
  // The format with tags has its number in both the first and the last byte of the count.
  const uint64_t count = runs_.size();
  AppendLittleEndian(bytes, tagged ? (uint64_t{1} << 56) | (count << 8) | 1 : count);
  for (const auto& [origin, runs] : runs_) {
    bytes += origin.substr(0, kUuidBytes);
    if (tagged)
      bytes += static_cast<char>(2 * (origin.size() - kUuidBytes)) + origin.substr(kUuidBytes);
    AppendLittleEndian(bytes, uint64_t{runs.size()});
    for (const auto& [first, end] : runs) {
      AppendLittleEndian(bytes, first);
      AppendLittleEndian(bytes, end);
    }
  }
  return bytes;
}

}  // namespace tarn::source::mysql
