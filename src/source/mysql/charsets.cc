#include "source/mysql/charsets.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/error.h"
#include "source/mysql/bytes.h"
#include "table/literal.h"

namespace tarn::source::mysql {
namespace {

void AppendCodePoint(uint32_t point, std::string& out, bool& lossy) {
  if (point > 0x10FFFF || (point >= 0xD800 && point < 0xE000)) {
    lossy = true;
    point = '?';
  }
  const int more = (point >= 0x80 ? 1 : 0) + (point >= 0x800 ? 1 : 0) + (point >= 0x10000 ? 1 : 0);
  out += static_cast<char>((more == 0 ? 0 : 0xFF80 >> more) | (point >> (6 * more)));
  for (int i = more - 1; i >= 0; --i) out += static_cast<char>(0x80 | ((point >> (6 * i)) & 0x3F));
}

// The server takes halves of surrogate pairs for UTF-8, and a binary string can hold anything.
class CheckedUtf8 final : public Charset {
 public:
  std::string_view ToUtf8(std::string_view bytes, std::string& scratch, bool& lossy) override {
    if (table::IsUtf8(bytes)) return bytes;
    lossy = true;
    scratch.clear();
    while (!bytes.empty()) {
      size_t size = 1;
      while (size < std::min<size_t>(bytes.size(), 4) && (bytes[size] & 0xC0) == 0x80) ++size;
      scratch += table::IsUtf8(bytes.substr(0, size)) ? bytes.substr(0, size) : "?";
      bytes.remove_prefix(size);
    }
    return scratch;
  }
};

class WideUnicode final : public Charset {
 public:
  explicit WideUnicode(const std::string& name)
      : unit_(name == "utf32" ? 4 : 2),
        little_(name == "utf16le"),
        pairs_(name.starts_with("utf16")) {}

  std::string_view ToUtf8(std::string_view bytes, std::string& scratch, bool& lossy) override {
    scratch.clear();
    ByteReader in(bytes);
    const auto next = [&] {
      return static_cast<uint32_t>(little_ ? in.Unsigned(unit_) : in.BigEndian(unit_));
    };
    while (!in.empty()) {
      uint32_t point = next();
      if (pairs_ && point >= 0xD800 && point < 0xDC00 && !in.empty()) {
        point = 0x10000 + ((point & 0x3FF) << 10) + (next() & 0x3FF);
      }
      AppendCodePoint(point, scratch, lossy);
    }
    return scratch;
  }

 private:
  const size_t unit_;
  const bool little_;
  const bool pairs_;
};

// It learns each character when it first meets it.
class Learned final : public Charset {
 public:
  Learned(std::string name, const Charsets::Ask& ask) : name_(std::move(name)), ask_(ask) {}

  std::string_view ToUtf8(std::string_view bytes, std::string& scratch, bool& lossy) override {
    if (keeps_ascii_ && std::ranges::all_of(bytes, [](unsigned char c) { return c < 0x80; })) {
      return bytes;
    }
    const std::scoped_lock lock(mutex_);
    while (true) {
      std::set<std::string> unknown;
      scratch.clear();
      for (std::string_view rest = bytes; !rest.empty();) {
        const std::string character(rest.substr(0, SizeOfFirst(rest)));
        rest.remove_prefix(character.size());
        if (const auto found = known_.find(character); found != known_.end()) {
          scratch += found->second;
          lossy |= found->second == "?" && character != "?";
        } else {
          unknown.insert(character);
        }
      }
      if (unknown.empty()) return scratch;
      Learn({unknown.begin(), unknown.end()});
    }
  }

 private:
  enum class Leads : uint8_t { kNone, kHigh, kShiftJis, kEuc, kGb18030 };

  static Leads LeadsOf(const std::string& name) {
    if (name == "sjis" || name == "cp932") return Leads::kShiftJis;
    if (name == "ujis" || name == "eucjpms") return Leads::kEuc;
    if (name == "gb18030") return Leads::kGb18030;
    const bool double_byte = name == "big5" || name == "gbk" || name == "gb2312" || name == "euckr";
    return double_byte ? Leads::kHigh : Leads::kNone;
  }

  size_t SizeOfFirst(std::string_view text) const {
    const auto lead = static_cast<uint8_t>(text[0]);
    if (leads_ == Leads::kNone || lead <= 0x80) return 1;
    if (leads_ == Leads::kShiftJis && lead >= 0xA0 && lead < 0xE0) return 1;
    if (leads_ == Leads::kEuc && lead == 0x8F) return 3;
    const bool digit_next = text.size() > 1 && text[1] >= '0' && text[1] <= '9';
    return leads_ == Leads::kGb18030 && digit_next ? 4 : 2;
  }

  void Learn(const std::vector<std::string>& characters) {
    const std::vector<std::string> meanings = ask_(name_, characters);
    for (size_t i = 0; i < characters.size(); ++i) {
      const std::string& meaning = meanings.at(i);
      known_[characters[i]] = !meaning.empty() && table::IsUtf8(meaning) ? meaning : "?";
    }
  }

  const std::string name_;
  const Charsets::Ask& ask_;
  const Leads leads_ = LeadsOf(name_);
  const bool keeps_ascii_ = name_ != "swe7";
  std::mutex mutex_;
  std::unordered_map<std::string, std::string> known_;
};

}  // namespace

Charset& Utf8() {
  static CheckedUtf8 charset;
  return charset;
}

const Collation& Charsets::Describe(uint32_t collation) const {
  const auto found = collations_.find(collation);
  if (found != collations_.end()) return found->second;
  throw Error(Code::kConflict, "it has text of the unknown collation {}", collation);
}

Charset& Charsets::Find(uint32_t collation) {
  const std::string& name = Describe(collation).charset;
  if (name.starts_with("utf8") || name == "binary") return Utf8();
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<Charset>& charset = by_name_[name];
  if (charset) return *charset;
  if (name.starts_with("utf") || name == "ucs2")
    return *(charset = std::make_unique<WideUnicode>(name));
  return *(charset = std::make_unique<Learned>(name, ask_));
}

}  // namespace tarn::source::mysql
