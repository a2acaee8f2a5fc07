#include <array>
#include <utility>

#include "dialect/statements/reader.h"

// These errors point nowhere, since the text may hold a password in a form that is not masked.
namespace tarn::dialect {
namespace {

[[noreturn]] void Malformed(std::string_view form) {
  throw Error(Code::kInvalid, "cannot read the statement; write it as: {}", form);
}

[[noreturn]] void Refuse(std::string_view statement) {
  throw Error(Code::kUnsupported,
              "{} is not supported; the command `tarn mirror` creates, changes and runs mirrors",
              statement);
}

std::string ReadName(Reader& in, std::string_view form) {
  if (!in.Peek().name()) Malformed(form);
  return in.Name("a name");
}

DropMirror ReadDropMirror(Reader& in) {
  constexpr std::string_view kForm = "DROP MIRROR [IF EXISTS] name [FORCE]";
  DropMirror drop{.if_exists = in.Accept({"if", "exists"})};
  drop.name = ReadName(in, kForm);
  drop.force = in.Accept("force");
  if (!in.done()) Malformed(kForm);
  return drop;
}

ResyncTable ReadAlterMirror(Reader& in) {
  constexpr std::string_view kForm = "ALTER MIRROR name RESYNC TABLE 'schema.table'";
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kRefused{{
      {"add", "ADD TABLE"},
      {"drop", "DROP TABLE"},
      {"pause", "PAUSE"},
      {"resume", "RESUME"},
      {"set", "SET"},
  }};
  ResyncTable resync{.mirror = ReadName(in, kForm)};
  for (const auto& [word, action] : kRefused) {
    if (in.Accept(word)) Refuse(Format("ALTER MIRROR ... {}", action));
  }
  if (!in.Accept({"resync", "table"})) Malformed(kForm);
  if (in.Peek().string()) {
    resync.table = in.String("a table");
  } else {
    resync.table = ReadName(in, kForm);
    if (!in.Accept(".")) Malformed(kForm);
    resync.table += "." + ReadName(in, kForm);
  }
  if (!in.done()) Malformed(kForm);
  return resync;
}

}  // namespace

MaybeCommand ReadMirror(Reader& in) {
  if (in.Accept({"drop", "mirror"})) return ReadDropMirror(in);
  if (in.Accept({"alter", "mirror"})) return ReadAlterMirror(in);
  if (in.Sees({"verify", "mirror"})) Refuse("VERIFY MIRROR");
  if (in.Sees({"create", "mirror"}) || in.Sees({"create", "or", "replace", "mirror"})) {
    Refuse("CREATE MIRROR");
  }
  return {};
}

}  // namespace tarn::dialect
