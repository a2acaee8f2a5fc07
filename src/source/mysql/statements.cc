#include "source/mysql/statements.h"

#include <algorithm>

#include "base/text.h"

namespace tarn::source::mysql {
namespace {

using Edit = ColumnEdit::Kind;

class StatementReader {
 public:
  StatementReader(std::string_view sql, const Session& session)
      : session_(session), tokens_(Tokenize(sql, session.mode)) {}

  Statement Run() {
    Cursor in(tokens_);
    result_.defines = in.Peek().IsAny({"create", "alter", "drop", "rename", "grant", "revoke"});
    result_.may_cascade = result_.defines && std::ranges::any_of(tokens_, [](const Token& token) {
                            return token.IsAny({"references", "rename", "change"});
                          });
    if (in.Accept("truncate")) {
      in.Accept("table");
      Begin(in).truncates = true;
    } else if (in.Accept({"create", "table"})) {
      const bool may_exist = in.Accept({"if", "not", "exists"});
      Begin(in).creates = !may_exist;
    } else if (in.Accept({"alter", "table"})) {
      ReadAlterTable(in);
    } else if (in.Accept({"rename", "table"}) || in.Accept({"rename", "tables"})) {
      ReadRenames(in);
    } else if (in.Accept("drop")) {
      ReadDrop(in);
    } else if (in.Peek().IsAny({"insert", "update", "delete", "replace", "load", "with"})) {
      for (const Token& token : tokens_) {
        if (token.is_name()) result_.written.push_back(ToLower(token.text));
      }
    } else {
      result_.writes_any = in.Peek().IsAny({"select", "do", "call"});
    }
    return std::move(result_);
  }

 private:
  std::string Fold(const std::string& name) const {
    return session_.folds_names ? ToLower(name) : name;
  }

  Name ReadName(Cursor& in) const {
    const std::string first = Fold(in.Next().text);
    if (!in.Accept(".")) return {Fold(session_.database), first};
    return {first, Fold(in.Next().text)};
  }

  Effect& Begin(Cursor& in) { return result_.effects.emplace_back(Effect{ReadName(in)}); }

  void ReadRenames(Cursor& in) {
    while (!in.done()) {
      Cursor item = in.TakeItem();
      Effect& effect = Begin(item);
      item.Accept("to");
      effect.renamed = ReadName(item);
    }
  }

  void ReadDrop(Cursor& in) {
    const bool schema = in.AcceptAny({"database", "schema"});
    if (!schema && !in.AcceptAny({"table", "tables"})) return;
    in.Accept({"if", "exists"});
    if (schema) result_.effects.push_back({.table = {Fold(in.Next().text)}, .renamed = Name()});
    while (!schema && !in.done()) {
      Cursor item = in.TakeItem();
      Begin(item).renamed = Name();
    }
  }

  void ReadAlterTable(Cursor& in) {
    Effect effect{ReadName(in)};
    while (!in.done()) {
      Cursor clause = in.TakeItem();
      if (clause.Peek(1).IsAny({"partition", "partitioning"}) ||
          clause.Peek().IsAny({"partition", "order"})) {
        // These come last, and have commas of their own.
        effect.unclear |=
            clause.Peek().IsAny({"drop", "truncate", "exchange", "discard", "import"});
        if (clause.Accept({"exchange", "partition"})) {
          clause.Next();
          if (clause.Accept({"with", "table"})) Begin(clause).unclear = true;
        }
        break;
      }
      effect.unclear |= !ReadClause(clause, effect);
    }
    result_.effects.push_back(std::move(effect));
  }

  // This and the next ones return false for what they do not understand.
  bool ReadClause(Cursor in, Effect& effect) const {
    if (in.Accept("add")) return ReadAdd(in, effect);
    if (in.Accept("drop")) {
      effect.drops_constraint |= in.Peek().IsAny({"foreign", "constraint"});
      if (in.Peek().IsAny({"index", "key", "foreign", "check", "constraint"})) return true;
      if (in.Accept("primary")) return false;
      in.Accept("column");
      effect.edits.push_back({Edit::kDrop, in.Next().text});
      return true;
    }
    if (in.Peek().IsAny({"change", "modify"})) {
      const bool renames = in.Next().Is("change");
      in.Accept("column");
      ColumnEdit& edit = effect.edits.emplace_back(ColumnEdit{Edit::kChange, in.Peek().text});
      if (renames) in.Next();
      return ReadDefinition(in, edit);
    }
    if (in.Accept({"rename", "column"})) {
      effect.edits.push_back({Edit::kRename, in.Peek().text, {in.Peek(2).text}});
      return true;
    }
    if (in.Accept("rename")) {
      if (in.Peek().IsAny({"index", "key"})) return true;
      in.AcceptAny({"to", "as", "="});
      effect.renamed = ReadName(in);
      return true;
    }
    return IsHarmless(in);
  }

  static bool IsHarmless(Cursor in) {
    if (in.Peek().Is("alter")) return true;  // A default, or whether something is visible.
    if (!in.Peek().IsAny({"algorithm",
                          "lock",
                          "force",
                          "engine",
                          "comment",
                          "auto_increment",
                          "row_format",
                          "key_block_size",
                          "compression",
                          "encryption",
                          "tablespace",
                          "default",
                          "character",
                          "charset",
                          "collate",
                          "enable",
                          "disable",
                          "with",
                          "without",
                          "stats_persistent",
                          "stats_auto_recalc",
                          "stats_sample_pages",
                          "avg_row_length",
                          "max_rows",
                          "min_rows",
                          "checksum",
                          "pack_keys"})) {
      return false;
    }
    while (!in.done()) {
      if (!in.Next().Is("engine")) continue;
      in.Accept("=");
      if (ToLower(in.Next().text) != "innodb") return false;
    }
    return true;
  }

  bool ReadAdd(Cursor in, Effect& effect) const {
    for (Cursor rest = in; !rest.done(); rest.Next()) {
      effect.adds_cascade |= rest.Peek().Is("on") && rest.Peek(2).IsAny({"cascade", "set"});
    }
    if (in.Accept("constraint")) return !in.Peek().Is("primary") && !in.Peek(1).Is("primary");
    if (in.Peek().IsAny({"index", "key", "unique", "fulltext", "spatial", "foreign", "check"}))
      return true;
    if (in.Accept("primary")) return false;
    in.Accept("column");
    Cursor definitions = in.Peek().Is("(") ? in.TakeGroup() : in;
    bool clear = true;
    while (!definitions.done()) {
      clear &= ReadDefinition(definitions.TakeItem(), effect.edits.emplace_back());
    }
    return clear;
  }

  bool ReadDefinition(Cursor in, ColumnEdit& edit) const {
    edit.column.name = in.Next().text;
    edit.column.type = ReadType(in, session_.mode);
    while (!in.done()) {
      if (!ReadAttribute(in, edit)) return false;
    }
    return edit.column.type.family != Family::kUnknown;
  }

  static bool ReadAttribute(Cursor& in, ColumnEdit& edit) {
    if (in.Accept({"not", "null"})) return edit.not_null = true;
    if (in.Accept("null")) return edit.says_null = true;
    if (in.Accept("auto_increment")) return edit.column.auto_increment = true;
    if (in.Accept("default")) {
      edit.default_value = ReadDefault(in);
    } else if (in.Accept({"on", "update"})) {
      ReadDefault(in);
    } else if (in.Accept({"generated", "always", "as"}) || in.Accept("as")) {
      in.TakeGroup();
      edit.column.generated = in.Accept("stored") ? 's' : 'v';
    } else if (in.Accept("first")) {
      edit.after = "";
    } else if (in.Accept("after")) {
      edit.after = in.Next().text;
    } else if (in.Accept({"character", "set"}) || in.AcceptAny({"charset", "collate"})) {
      return ToLower(in.Next().text) != "binary";
    } else if (in.AcceptAny({"comment", "column_format", "storage", "srid", "check"})) {
      in.Skip();
    } else {
      return in.Accept({"unique", "key"}) ||
             in.AcceptAny(
                 {"unique", "visible", "invisible", "virtual", "binary", "ascii", "unicode"});
    }
    return true;
  }

  static Token ReadDefault(Cursor& in) {
    if (in.Peek().Is("(")) {
      in.Skip();
      return {};
    }
    const bool negative = in.Accept("-");
    Token value = in.Next();
    if (value.IsAny({"true", "false"}))
      value = {Token::Kind::kNumber, value.Is("true") ? "1" : "0"};
    if (value.Is("b") && (in.Peek().text == "0" || in.Peek().text == "1")) {
      return {Token::Kind::kSymbol, in.Next().text};
    }
    if (negative && value.kind == Token::Kind::kNumber) return {value.kind, '-' + value.text};
    if (value.kind == Token::Kind::kWord &&
        !value.Is("null")) {  // A function, or a string's prefix.
      if (in.Peek().Is("(") || in.Peek().kind == Token::Kind::kString) in.Skip();
      return {};
    }
    return negative || value.kind == Token::Kind::kSymbol ? Token() : value;
  }

  const Session& session_;
  const std::vector<Token> tokens_;
  Statement result_;
};

}  // namespace

Statement ReadStatement(std::string_view sql, const Session& session) {
  return StatementReader(sql, session).Run();
}

}  // namespace tarn::source::mysql
