#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tarn::files {

// ClickHouse's patterns, which match a whole key. `*` and `?` stop at a slash; `**` does not, and
// `**/` also matches no folder. `{a,b}` gives alternatives, and `{01..31}` numbers. Everything
// else, square brackets included, is literal. Safe from any thread.
class Glob {
 public:
  static constexpr size_t kMaxBytes = 1 << 20;
  static constexpr uint64_t kMaxNumbers = 100'000;  // In all of its ranges together.

  explicit Glob(std::string_view pattern);  // Code::kInvalid past those limits.

  // Where the first wildcard or brace with a meaning is. Absent in a plain key.
  static std::optional<size_t> FindStart(std::string_view pattern);

  bool Matches(std::string_view key) const;
  bool MayStartWith(std::string_view prefix) const { return !After(prefix).empty(); }

  struct Prefix {
    std::string text;
    bool whole = false;  // It is a match, and starts no other.
  };
  // The longest prefixes that cover every match that starts with `start`: in order, and none within
  // another. Absent if there are more than `limit`.
  std::optional<std::vector<Prefix>> Prefixes(std::string_view start, size_t limit) const;
  std::string CommonPrefix(std::string_view start) const;  // Of those matches.
  // Whether matches lie in folders below `prefix`, and the pattern takes nearly any of them.
  bool TakesAnyFolder(std::string_view prefix) const;

 private:
  // Of an automaton over bytes. A set of them, sorted, is a place in the pattern.
  struct State {
    std::vector<std::pair<char, uint32_t>> bytes;
    std::vector<uint32_t> skips;
    std::optional<uint32_t> character;  // Where the first byte of any but a slash leads.
    enum class Loop : uint8_t { kNone, kRestOfCharacter, kName, kAny } loop = Loop::kNone;
  };
  using States = std::vector<uint32_t>;

  uint32_t Add(std::optional<uint32_t> skipped_from = std::nullopt);
  uint32_t AddByte(uint32_t from, char byte);
  uint32_t Compile(std::string_view pattern, uint32_t at, int depth);
  uint32_t CompileBraces(std::string_view inside, uint32_t at, int depth);

  void Close(States& states) const;
  void Step(const States& from, char byte, States& to) const;
  States After(std::string_view text) const;
  bool HasWildcard(const States& states) const;
  std::string NextBytes(const States& states) const;

  std::vector<State> states_;
  uint32_t end_ = 0;
  uint64_t numbers_ = 0;
  size_t folders_ = 0;
  size_t named_folders_ = 0;  // Up to the last whose name has no star.
  bool any_depth_ = false;
};

}  // namespace tarn::files
