#include "files/glob.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/text.h"

namespace tarn::files {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr int kMaxDepth = 8;

struct Range {
  uint64_t low = 0;
  uint64_t high = 0;
  size_t width = 0;
};

std::optional<Range> ParseRange(std::string_view inside) {
  const size_t dots = inside.find("..");
  if (dots == kNone) return std::nullopt;
  std::vector<uint64_t> ends;
  Range range;
  for (const std::string_view end : {inside.substr(0, dots), inside.substr(dots + 2)}) {
    if (end.empty() || end.find_first_not_of("0123456789") != kNone) return std::nullopt;
    if (end.size() > 19) throw Error(Code::kInvalid, "a number in a range has over 19 digits");
    std::from_chars(end.data(), end.data() + end.size(), ends.emplace_back());
    if (end.size() > 1 && end.front() == '0') range.width = std::max(range.width, end.size());
  }
  range.low = std::ranges::min(ends);
  range.high = std::ranges::max(ends);
  return range;
}

// What lies between the brace that starts `text` and its partner, if that is a list or a range.
std::optional<std::string_view> InsideBraces(std::string_view text) {
  int depth = 0;
  bool lists = false;
  for (size_t i = 0; i < text.size() && depth <= kMaxDepth; ++i) {
    depth += text[i] == '{' ? 1 : text[i] == '}' ? -1 : 0;
    lists = lists || (text[i] == ',' && depth == 1);
    if (depth > 0) continue;
    const std::string_view inside = text.substr(1, i - 1);
    return lists || ParseRange(inside) ? std::optional(inside) : std::nullopt;
  }
  if (depth > kMaxDepth) throw Error(Code::kInvalid, "braces are nested over {} deep", kMaxDepth);
  return std::nullopt;
}

}  // namespace

Glob::Glob(std::string_view pattern) {
  if (pattern.size() > kMaxBytes) {
    throw Error(Code::kInvalid, "the pattern is over {} bytes long; shorten it", kMaxBytes);
  }
  end_ = Add(Compile(pattern, Add(), 0));
  any_depth_ = pattern.find("**") != kNone;
  for (size_t slash = pattern.find('/'); slash != kNone; slash = pattern.find('/')) {
    ++folders_;
    if (pattern.substr(0, slash).find('*') == kNone) named_folders_ = folders_;
    pattern.remove_prefix(slash + 1);
  }
}

std::optional<size_t> Glob::FindStart(std::string_view pattern) {
  for (size_t i = 0; i < pattern.size(); ++i) {
    const char c = pattern[i];
    if (c == '*' || c == '?' || (c == '{' && InsideBraces(pattern.substr(i)))) return i;
  }
  return std::nullopt;
}

uint32_t Glob::Add(std::optional<uint32_t> skipped_from) {
  const auto added = static_cast<uint32_t>(states_.size());
  states_.emplace_back();
  if (skipped_from) states_[*skipped_from].skips.push_back(added);
  return added;
}

uint32_t Glob::AddByte(uint32_t from, char byte) {
  for (const auto& [known, to] : states_[from].bytes) {
    if (known == byte) return to;
  }
  const uint32_t to = Add();
  states_[from].bytes.emplace_back(byte, to);
  return to;
}

uint32_t Glob::Compile(std::string_view pattern, uint32_t at, int depth) {
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '?') {
      const uint32_t from = Add(at);
      at = Add();
      states_[from].character = at;
      states_[at].loop = State::Loop::kRestOfCharacter;
    } else if (pattern[i] == '*') {
      const size_t stars = std::min(pattern.find_first_not_of('*', i), pattern.size()) - i;
      const bool starts_name = i == 0 || pattern[i - 1] == '/';
      const uint32_t before = std::exchange(at, Add(at));
      states_[at].loop = stars > 1 ? State::Loop::kAny : State::Loop::kName;
      i += stars - 1;
      if (stars > 1 && starts_name && pattern.substr(i + 1).starts_with('/')) {
        at = AddByte(at, pattern[++i]);
        states_[before].skips.push_back(at);
      }
    } else if (const auto inside =
                   pattern[i] == '{' ? InsideBraces(pattern.substr(i)) : std::nullopt) {
      at = CompileBraces(*inside, Add(at), depth + 1);
      i += inside->size() + 1;
    } else {
      at = AddByte(at, pattern[i]);
    }
  }
  return at;
}

uint32_t Glob::CompileBraces(std::string_view inside, uint32_t at, int depth) {
  const uint32_t end = Add();
  const auto add = [&](std::string_view choice) {
    const uint32_t last = Compile(choice, at, depth);
    states_[last].skips.push_back(end);
  };
  if (const std::optional<Range> range = ParseRange(inside)) {
    numbers_ += std::min(range->high - range->low, kMaxNumbers) + 1;
    if (numbers_ > kMaxNumbers) {
      throw Error(Code::kInvalid,
                  "the range {{{}}} is too wide: a pattern may count {} numbers; use * or ?",
                  inside, kMaxNumbers);
    }
    for (uint64_t n = range->low; n <= range->high; ++n) {
      const std::string digits = std::to_string(n);
      add(std::string(std::max(range->width, digits.size()) - digits.size(), '0') + digits);
    }
    return end;
  }
  int nesting = 0;
  size_t start = 0;
  for (size_t i = 0; i < inside.size(); ++i) {
    nesting += inside[i] == '{' ? 1 : inside[i] == '}' ? -1 : 0;
    if (inside[i] != ',' || nesting > 0) continue;
    add(inside.substr(start, i - start));
    start = i + 1;
  }
  add(inside.substr(start));
  return end;
}

void Glob::Close(States& states) const {
  for (size_t i = 0; i < states.size(); ++i) {
    for (const uint32_t skip : states_[states[i]].skips) {
      if (std::ranges::find(states, skip) == states.end()) states.push_back(skip);
    }
  }
  std::ranges::sort(states);
  states.erase(std::ranges::unique(states).begin(), states.end());
}

void Glob::Step(const States& from, char byte, States& to) const {
  using Loop = State::Loop;
  to.clear();
  for (const uint32_t index : from) {
    const State& state = states_[index];
    for (const auto& [known, next] : state.bytes) {
      if (known == byte) to.push_back(next);
    }
    if (state.character && byte != '/' && StartsCharacter(byte)) to.push_back(*state.character);
    if (state.loop == Loop::kAny || (state.loop == Loop::kName && byte != '/') ||
        (state.loop == Loop::kRestOfCharacter && !StartsCharacter(byte))) {
      to.push_back(index);
    }
  }
  Close(to);
}

Glob::States Glob::After(std::string_view text) const {
  States states{0};
  States next;
  Close(states);
  for (const char byte : text) {
    Step(states, byte, next);
    states.swap(next);
  }
  return states;
}

bool Glob::Matches(std::string_view key) const {
  return std::ranges::binary_search(After(key), end_);
}

bool Glob::HasWildcard(const States& states) const {
  return std::ranges::any_of(states, [&](uint32_t index) {
    return states_[index].character || states_[index].loop != State::Loop::kNone;
  });
}

std::string Glob::NextBytes(const States& states) const {
  std::string bytes;
  for (const uint32_t index : states) {
    for (const auto& [byte, next] : states_[index].bytes) {
      if (bytes.find(byte) == kNone) bytes += byte;
    }
  }
  return bytes;
}

std::optional<std::vector<Glob::Prefix>> Glob::Prefixes(std::string_view start,
                                                        size_t limit) const {
  std::vector<Prefix> prefixes;
  std::vector<std::pair<std::string, States>> open{{std::string(start), After(start)}};
  while (!open.empty()) {
    if (prefixes.size() + open.size() > limit) return std::nullopt;
    auto [text, states] = std::move(open.back());
    open.pop_back();
    const std::string bytes = NextBytes(states);
    if (const bool wild = HasWildcard(states); wild || std::ranges::binary_search(states, end_)) {
      prefixes.push_back({std::move(text), !wild && bytes.empty()});
      continue;
    }
    for (const char byte : bytes)
      Step(states, byte, open.emplace_back(text + byte, States()).second);
  }
  std::ranges::sort(prefixes, {}, &Prefix::text);
  return prefixes;
}

std::string Glob::CommonPrefix(std::string_view start) const {
  std::string prefix(start);
  States next;
  for (States states = After(start);
       !HasWildcard(states) && !std::ranges::binary_search(states, end_); states.swap(next)) {
    const std::string bytes = NextBytes(states);
    if (bytes.size() != 1) break;
    prefix += bytes;
    Step(states, bytes.front(), next);
  }
  // It may end within a character, which a server would refuse.
  while (prefix.size() > start.size() && static_cast<unsigned char>(prefix.back()) >= 0x80)
    prefix.pop_back();
  return prefix;
}

bool Glob::TakesAnyFolder(std::string_view prefix) const {
  const auto depth = static_cast<size_t>(std::ranges::count(prefix, '/'));
  return any_depth_ ? depth >= named_folders_ || named_folders_ == folders_
                    : depth >= named_folders_ && depth < folders_;
}

}  // namespace tarn::files
