#include <utility>

#include "base/text.h"
#include "dialect/statements/reader.h"
#include "dialect/statements/terms.h"

namespace tarn::dialect {
namespace {

using Options = std::map<std::string, std::string>;

constexpr std::string_view kCreateForm =
    "CREATE MIRROR [IF NOT EXISTS] name FROM 'url' | collection | AGENT name SOURCE name "
    "[TO 'warehouse'] "
    "[TABLES ('schema.table' [PARTITIONED BY (...)] [EXCLUDE (column, ...)], ...)] "
    "[WITH (option = 'value', ...)]";
constexpr std::string_view kCheckForm = "CHECK MIRROR [name] FROM ..., as for CREATE MIRROR";
constexpr std::string_view kAlterForm =
    "ALTER MIRROR name ADD TABLE 'schema.table' [PARTITIONED BY (...)] [EXCLUDE (column, ...)] | "
    "DROP TABLE 'schema.table' | RESYNC TABLE 'schema.table' | PAUSE [TABLE 'schema.table'] | "
    "RESUME [TABLE 'schema.table'] | SET (option = 'value', ...)";

// It points nowhere, since the text may hold a password in a form that is not masked.
[[noreturn]] void Malformed(std::string_view form) {
  throw Error(Code::kInvalid, "cannot read the statement; write it as: {}", form);
}

std::string ReadName(Reader& in, std::string_view form) {
  if (!in.Peek().name()) Malformed(form);
  return in.Name("a name");
}

std::string ReadString(Reader& in, std::string_view form) {
  if (!in.Peek().string()) Malformed(form);
  return in.String("a string");
}

std::string ReadPattern(Reader& in, std::string_view form) {
  if (in.Peek().string()) return in.String("a table");
  const std::string schema = ReadName(in, form);
  if (!in.Accept(".")) Malformed(form);
  return schema + "." + (in.Accept("*") ? "*" : ReadName(in, form));
}

MirrorTables ReadTables(Reader& in, std::string_view form) {
  MirrorTables tables{.pattern = ReadPattern(in, form)};
  while (true) {
    if (!tables.partitioning &&
        (in.Accept({"partitioned", "by"}) || in.Accept({"partition", "by"}))) {
      auto& terms = tables.partitioning.emplace();
      in.List([&] { terms.push_back(ReadPartitionTerm(in)); });
    } else if (!tables.excluded && in.Accept("exclude")) {
      auto& columns = tables.excluded.emplace();
      in.List([&] { columns.insert(in.Name("a column")); });
    } else {
      return tables;
    }
  }
}

Options ReadOptions(Reader& in, std::string_view form) {
  if (!in.Peek().Is("(")) Malformed(form);
  iceberg::Properties given;
  in.ReadProperties(given);
  Options options;
  for (const auto& [name, value] : given) options[ToLower(name)] = value;
  return options;
}

// From FROM on.
void ReadMirrorClauses(Reader& in, std::string_view form, CreateMirror& create) {
  if (!in.Accept("from")) Malformed(form);
  if (in.Peek().string()) {
    create.url = in.String("a URL");
  } else if (in.Peek().Is("agent") &&
             in.Peek(2).Is("source")) {  // A collection may be named agent.
    in.Skip();
    create.agent = ReadName(in, form);
    in.Skip();
    create.agent_source = ReadName(in, form);
  } else {
    create.collection = ReadName(in, form);
  }
  while (!in.done()) {
    if (create.warehouse.empty() && in.Accept("to")) {
      create.warehouse = ReadString(in, form);
    } else if (create.tables.empty() && in.Sees({"tables", "("})) {
      in.Skip();
      in.List([&] { create.tables.push_back(ReadTables(in, form)); });
      if (create.tables.empty()) Malformed(form);
    } else if (create.options.empty() && in.Accept("with")) {
      create.options = ReadOptions(in, form);
    } else {
      Malformed(form);
    }
  }
}

CreateMirror ReadCreateMirror(Reader& in) {
  CreateMirror create{.if_not_exists = in.Accept({"if", "not", "exists"})};
  create.name = ReadName(in, kCreateForm);
  ReadMirrorClauses(in, kCreateForm, create);
  return create;
}

CheckMirror ReadCheckMirror(Reader& in) {
  CheckMirror check;
  if (!in.Peek().Is("from")) check.mirror.name = ReadName(in, kCheckForm);
  ReadMirrorClauses(in, kCheckForm, check.mirror);
  return check;
}

Command ReadAlterMirror(Reader& in) {
  using enum AlterMirror::Action;
  AlterMirror alter{.name = ReadName(in, kAlterForm)};
  const bool resyncs = in.Accept({"resync", "table"});
  if (resyncs || in.Accept({"drop", "table"})) {
    alter.action = kDrop;
    alter.tables.pattern = ReadPattern(in, kAlterForm);
  } else if (in.Accept({"add", "table"})) {
    alter.action = kAdd;
    alter.tables = ReadTables(in, kAlterForm);
  } else if (in.Peek().IsAny({"pause", "resume"})) {
    alter.action = in.Peek().Is("pause") ? kPause : kResume;
    in.Skip();
    if (in.Accept("table")) {
      alter.tables.pattern = ReadPattern(in, kAlterForm);
      if (alter.tables.pattern.empty()) Malformed(kAlterForm);
    }
  } else if (in.Accept("set")) {
    alter.options = ReadOptions(in, kAlterForm);
  } else {
    Malformed(kAlterForm);
  }
  if (!in.done()) Malformed(kAlterForm);
  if (resyncs) return ResyncTable{alter.name, alter.tables.pattern};
  return alter;
}

DropMirror ReadDropMirror(Reader& in) {
  constexpr std::string_view kForm = "DROP MIRROR [IF EXISTS] name [FORCE]";
  DropMirror drop{.if_exists = in.Accept({"if", "exists"})};
  drop.name = ReadName(in, kForm);
  drop.force = in.Accept("force");
  if (!in.done()) Malformed(kForm);
  return drop;
}

VerifyMirror ReadVerifyMirror(Reader& in) {
  constexpr std::string_view kForm = "VERIFY MIRROR name";
  VerifyMirror verify{ReadName(in, kForm)};
  if (!in.done()) Malformed(kForm);
  return verify;
}

}  // namespace

MaybeCommand ReadMirror(Reader& in) {
  if (in.Accept({"create", "mirror"})) return ReadCreateMirror(in);
  if (in.Accept({"check", "mirror"})) return ReadCheckMirror(in);
  if (in.Accept({"alter", "mirror"})) return ReadAlterMirror(in);
  if (in.Accept({"drop", "mirror"})) return ReadDropMirror(in);
  if (in.Accept({"verify", "mirror"})) return ReadVerifyMirror(in);
  if (in.Sees({"create", "or", "replace", "mirror"})) {
    throw Error(
        Code::kUnsupported,
        "CREATE OR REPLACE MIRROR is not supported; use ALTER MIRROR, or DROP MIRROR first");
  }
  return {};
}

}  // namespace tarn::dialect
