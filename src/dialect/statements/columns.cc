#include "dialect/statements/columns.h"

#include <algorithm>

#include "base/text.h"
#include "dialect/rewriter.h"

namespace tarn::dialect {
namespace {

bool IsRefusedOption(const Token& token) {
  return token.IsAny({"unique", "check", "references", "collate", "generated", "as", "materialized",
                      "alias", "ephemeral", "ttl", "auto_increment", "using"});
}

bool EndsDefault(const Token& token) {
  return token.IsAny({",", ")", "not", "null", "comment", "primary", "first", "after", "codec",
                      "constraint"}) ||
         IsRefusedOption(token);
}

// Iceberg stores a value, so an expression such as now() would stay at what it gave today.
void CheckConstant(const Tokens& tokens, Span span) {
  for (size_t i = span.begin; i < span.end; ++i) {
    const Token token = tokens[i];
    const bool is_type = tokens[i - 1].IsAny({"as", ":"});
    const bool calls =
        token.name() && tokens[i + 1].Is("(") && !is_type &&
        !token.IsAny({"cast", "try_cast", "unhex", "concat", "lower", "upper", "repeat", "date",
                      "timestamp", "to_date", "to_timestamp", "make_date", "todate", "todatetime",
                      "array", "map", "and", "or"});
    if (calls || token.IsAny({"current_timestamp", "current_date", "current_time", "localtime",
                              "localtimestamp", "current_user", "session_user", "user",
                              "current_schema", "current_catalog", "select", "from"})) {
      Cursor(tokens, i).Refuse("a default that is not a constant",
                               "Iceberg stores one value, so give this one in each INSERT");
    }
  }
}

void IgnoreKnob(Reader& in, std::string_view knob) {
  const std::string notice = Format("{} has no effect on an Iceberg table", knob);
  if (std::ranges::count(in.notices, notice) == 0) in.notices.push_back(notice);
}

// Reads an item of the list that is not a column, if one is next.
bool ReadConstraint(Reader& in, std::vector<std::string>& key) {
  if (in.Peek().Is("constraint") && in.Peek(2).IsAny({"primary", "unique", "check", "foreign"})) {
    in.MoveTo(in.at() + 2);
  }
  if (in.Sees({"unique", "("}) || in.Sees({"check", "("}) || in.Sees({"foreign", "key"})) {
    in.Refuse(Format("a {} constraint", ToUpper(in.Peek().text)), "Iceberg has only NOT NULL");
  }
  if (in.Sees({"primary", "key"})) {
    if (!key.empty()) in.tokens().Fail(in.at(), "the table has two primary keys");
    in.MoveTo(in.at() + 2);
    in.BareList([&] { key.push_back(in.Name("a column")); });
    if (!in.Accept({"not", "enforced"})) in.Accept("rely");
    return true;
  }
  if (in.flavor != Flavor::kClickHouse || !in.Peek().IsAny({"index", "projection"})) return false;
  Cursor end = in;
  bool is_knob = in.Peek(2).Is("(") && in.tokens().StartsQuery(in.at() + 2);
  for (; !end.done() && !end.Peek().IsAny({",", ")"}); end.Skip()) is_knob |= end.Peek().Is("type");
  if (!is_knob) return false;
  IgnoreKnob(in, ToUpper(in.Peek().text));
  in.MoveTo(end.at());
  return true;
}

}  // namespace

table::Literal ReadDefault(Reader& in, const table::Type& type) {
  const size_t begin = in.at();
  if (in.done() || in.Peek().IsAny({",", ")"})) in.Expected("a value");
  do {
    in.Skip();
  } while (!in.done() && !EndsDefault(in.Peek()));
  const Span span{begin, in.at()};
  if (span.size() == 1 && in.tokens()[begin].Is("null")) return {};
  if (type.nested()) {
    Cursor(in.tokens(), begin).Refuse("a default for a list, map or struct", "leave it NULL");
  }
  CheckConstant(in.tokens(), span);
  return EvaluateConstant(in.tokens(), span, type, in.flavor, in.scope);
}

Column ReadColumn(Reader& in) {
  Column column{.field = {.type = ReadType(in, in.flavor)}};
  while (true) {
    if (in.Accept({"not", "null"})) {
      column.field.required = true;
    } else if (in.Accept("default")) {
      column.field.write_default = ReadDefault(in, column.field.type);
    } else if (in.Accept("comment")) {
      column.field.doc = in.String("a comment");
    } else if (in.Accept({"primary", "key"})) {
      column.primary_key = true;
    } else if (in.Accept("constraint")) {
      in.Name("the constraint's name");
    } else if (in.Accept("codec")) {
      IgnoreKnob(in, "CODEC");
      in.Skip();
    } else if (IsRefusedOption(in.Peek())) {
      in.Refuse(Format("{} on a column", ToUpper(in.Peek().text)),
                "an Iceberg column takes NOT NULL, DEFAULT and COMMENT");
    } else if (!in.Accept("null")) {
      return column;
    }
  }
}

void ReadColumns(Reader& in, iceberg::TableDefinition& definition) {
  std::vector<std::string>& key = definition.identifier_columns;
  in.List([&] {
    if (ReadConstraint(in, key)) return;
    const size_t start = in.at();
    std::string name = in.Name("a column's name");
    Column column = ReadColumn(in);
    if (column.primary_key) {
      if (!key.empty() && in.flavor != Flavor::kClickHouse) {
        in.tokens().Fail(start, "the table has two primary keys; write PRIMARY KEY (a, b)");
      }
      key.push_back(name);
    }
    column.field.name = std::move(name);
    definition.columns.push_back(std::move(column.field));
  });
}

}  // namespace tarn::dialect
