#include "dialect/statements/alter_columns.h"

#include <algorithm>

#include "base/text.h"
#include "dialect/statements/columns.h"
#include "iceberg/definition_change.h"

namespace tarn::dialect {
namespace {

constexpr std::string_view kColumn = "a column's name";

// Whether the comma that is next goes before another action, and not another column.
bool ActionFollows(const Reader& in) {
  return in.Peek(1).IsAny({"add", "drop", "alter", "modify", "rename"}) ||
         (in.Peek(1).IsAny({"change", "comment"}) && in.Peek(2).Is("column"));
}

template <typename Read>
void ReadEach(Reader& in, const Read& read) {
  if (in.Peek().Is("(")) return in.List(read);
  do {
    read();
  } while (!ActionFollows(in) && in.Accept(","));
}

// COLUMN is optional, and a column may be called `columns`.
void SkipColumnWord(Reader& in) {
  if (in.Peek(1).name() || in.Peek(1).Is("(")) in.AcceptAny({"column", "columns"});
}

std::optional<iceberg::ColumnPlace> ReadPlace(Reader& in) {
  if (in.Accept("first")) return iceberg::ColumnPlace{};
  if (in.Accept("after")) return iceberg::ColumnPlace{in.Name(kColumn)};
  return std::nullopt;
}

bool HasKind(const table::Type& type, table::TypeKind kind) {
  return type.kind == kind || std::ranges::any_of(type.children, [&](const table::Field& child) {
           return HasKind(child.type, kind);
         });
}

// Spark would have made it zoned.
void NoteUnzoned(Reader& in, const TableName& table, Span definition, const table::Field& field) {
  bool plain = false;
  for (size_t i = definition.begin; i < definition.end; ++i) {
    plain |= in.tokens()[i].Is("timestamp") && !in.tokens()[i + 1].IsAny({"with", "without"});
  }
  if (!plain || !HasKind(field.type, table::TypeKind::kTimestamp)) return;
  const iceberg::MetadataPtr metadata = in.scope.Load(table);
  if (metadata && std::ranges::any_of(metadata->schema().fields, [](const table::Field& column) {
        return HasKind(column.type, table::TypeKind::kTimestampTz);
      })) {
    in.notices.push_back(
        Format("the column {} has no time zone, unlike others of this table; TIMESTAMPTZ would "
               "give it one",
               QuoteName(field.name)));
  }
}

void ReadAdd(Reader& in, bool if_not_exists, AlterTable& alter) {
  iceberg::AddColumn add{.parent = in.Path(kColumn), .if_not_exists = if_not_exists};
  const size_t start = in.at();
  Column column = ReadColumn(in);
  if (column.primary_key) {
    Cursor(in.tokens(), start).Refuse("PRIMARY KEY on a new column", "use SET IDENTIFIER FIELDS");
  }
  add.field = std::move(column.field);
  add.field.name = add.parent.back();
  add.field.initial_default = add.field.write_default;
  add.parent.pop_back();
  add.place = ReadPlace(in);
  NoteUnzoned(in, alter.name, {start, in.at()}, add.field);
  alter.alterations.emplace_back(std::move(add));
}

table::Literal ReadNewDefault(Reader& in, const TableName& table,
                              const iceberg::AlterColumn& change) {
  if (change.type) return ReadDefault(in, *change.type);
  const iceberg::MetadataPtr metadata = in.scope.Load(table);
  // With no table the statement fails, or does nothing, whatever the value.
  return ReadDefault(
      in, metadata ? iceberg::FindColumn(metadata->schema(), change.column).type : table::Type{});
}

bool ReadChange(Reader& in, const TableName& table, iceberg::AlterColumn& change) {
  if (in.Accept("type") || in.Accept({"set", "data", "type"}) || in.Accept({"set", "type"})) {
    change.type = ReadType(in, in.flavor);
  } else if (in.Accept({"set", "not", "null"}) || in.Accept({"not", "null"})) {
    change.required = true;
  } else if (in.Accept({"drop", "not", "null"}) || in.Accept("null")) {
    change.required = false;
  } else if (in.Accept({"set", "default"}) || in.Accept("default")) {
    change.write_default = ReadNewDefault(in, table, change);
  } else if (in.Accept({"drop", "default"}) || in.Accept({"remove", "default"})) {
    change.write_default = table::Literal{};
  } else if (in.Accept("comment")) {
    change.doc = in.String("a comment");
  } else if (in.Accept({"remove", "comment"})) {
    change.doc = "";
  } else if (auto place = ReadPlace(in)) {
    change.place = std::move(place);
  } else if (in.Peek().IsAny({"using", "codec", "ttl", "collate"})) {
    in.Refuse(Format("ALTER COLUMN ... {}", ToUpper(in.Peek().text)),
              "Iceberg changes a column without rewriting its files");
  } else {
    return false;
  }
  return true;
}

// ClickHouse's MODIFY gives a type with no TYPE, and Hive's CHANGE a new name before that.
void ReadAlter(Reader& in, bool may_rename, AlterTable& alter) {
  iceberg::AlterColumn change{.column = in.Path(kColumn)};
  std::string new_name;
  if (!ReadChange(in, alter.name, change)) {
    if (may_rename) new_name = in.Name("the column's new name");
    if (in.done()) in.Expected("TYPE, COMMENT, FIRST, AFTER, or SET or DROP DEFAULT or NOT NULL");
    change.type = ReadType(in, in.flavor);
  }
  while (ReadChange(in, alter.name, change)) continue;
  alter.alterations.emplace_back(change);
  if (!new_name.empty() && new_name != change.column.back()) {
    alter.alterations.emplace_back(iceberg::RenameColumn{change.column, new_name});
  }
}

}  // namespace

bool ReadColumnAction(Reader& in, AlterTable& alter) {
  const Token action = in.Peek();
  if (!in.AcceptAny({"add", "drop", "rename", "alter", "change", "modify", "comment"}))
    return false;
  SkipColumnWord(in);
  if (action.Is("add")) {
    const bool if_not_exists = in.Accept({"if", "not", "exists"});
    ReadEach(in, [&] { ReadAdd(in, if_not_exists, alter); });
  } else if (action.Is("drop")) {
    const bool if_exists = in.Accept({"if", "exists"});
    ReadEach(in, [&] {
      alter.alterations.emplace_back(iceberg::DropColumn{in.Path(kColumn), if_exists});
      in.AcceptAny({"cascade", "restrict"});
    });
  } else if (in.Sees({"if", "exists"})) {
    in.Refuse(Format("{} COLUMN IF EXISTS", ToUpper(action.text)), "leave out IF EXISTS");
  } else if (action.Is("rename")) {
    iceberg::ColumnPath column = in.Path(kColumn);
    in.Expect("to");
    alter.alterations.emplace_back(
        iceberg::RenameColumn{std::move(column), in.Name("the new name")});
  } else if (action.Is("comment")) {
    iceberg::ColumnPath column = in.Path(kColumn);
    alter.alterations.emplace_back(
        iceberg::AlterColumn{.column = std::move(column), .doc = in.String("a comment")});
  } else {
    ReadEach(in, [&] { ReadAlter(in, action.Is("change"), alter); });
  }
  return true;
}

}  // namespace tarn::dialect
