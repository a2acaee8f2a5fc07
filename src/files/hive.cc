#include "files/hive.h"

#include <charconv>
#include <cstdint>

#include "base/error.h"
#include "table/literal.h"

namespace tarn::files {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kNull = "__HIVE_DEFAULT_PARTITION__";
constexpr std::string_view kEscaped = "\"#%'*/:=?\\{}[]^\x7F";  // And control characters.

std::string Escape(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const bool plain = static_cast<unsigned char>(c) >= ' ' && kEscaped.find(c) == kNone;
    escaped += plain ? std::string(1, c) : Format("%{:02X}", static_cast<int>(c));
  }
  return escaped;
}

std::string Unescape(std::string_view text) {
  std::string decoded = PercentDecode(text);
  return table::IsUtf8(decoded) ? decoded : std::string(text);
}

}  // namespace

PathValues ParseFolders(std::string_view url) {
  const std::string_view whole = url;
  PathValues values;
  for (size_t slash = url.find('/'); slash != kNone; slash = url.find('/')) {
    const std::string_view folder = url.substr(0, slash);
    url.remove_prefix(slash + 1);
    const size_t equals = folder.find('=');
    if (equals == 0 || equals == kNone) continue;
    const std::string_view value = folder.substr(equals + 1);
    const auto given = value == kNull ? std::nullopt : std::optional(Unescape(value));
    if (const auto entry = values.try_emplace(Unescape(folder.substr(0, equals)), given).first;
        entry->second != given) {
      throw Error(Code::kInvalid,
                  "the folders of {} give {} two values; set use_hive_partitioning = 0", whole,
                  entry->first);
    }
  }
  return values;
}

std::string FolderFor(std::string_view name, std::optional<std::string_view> value) {
  if (value == kNull) return Format("{}=%5F{}/", Escape(name), kNull.substr(1));
  return Format("{}={}/", Escape(name), Escape(value.value_or(kNull)));
}

std::string PercentDecode(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    uint8_t byte = 0;
    const char* digits = text.data() + i + 1;
    if (text[i] == '%' && i + 2 < text.size() &&
        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
      decoded += static_cast<char>(byte);
      i += 2;
    } else {
      decoded += text[i];
    }
  }
  return decoded;
}

}  // namespace tarn::files
