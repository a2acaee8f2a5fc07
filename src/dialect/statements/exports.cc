#include "dialect/statements/exports.h"

#include <algorithm>

#include "base/text.h"
#include "dialect/files.h"
#include "dialect/rewriter.h"

namespace tarn::dialect {
namespace {

std::string ReadArgumentValue(Reader& in) {
  if (in.Peek(1).IsAny({",", ")"})) return in.Value("an argument");
  const size_t start = in.at();
  while (!in.done() && !in.Peek().IsAny({",", ")"})) in.Skip();
  const table::Literal value =
      EvaluateConstant(in.tokens(), {start, in.at()}, {}, Flavor::kClickHouse, in.scope);
  if (table::IsNull(value)) in.tokens().Fail(start, "this argument is NULL; give text");
  return std::get<std::string>(value);
}

// After an operand, these start what follows the partition's key.
bool EndsKey(const Tokens& tokens, size_t i) {
  if (tokens[i].Is("("))
    return tokens.StartsQuery(i) || (!tokens.Touches(i) && !IsReserved(tokens[i - 1]));
  return tokens[i].IsAny({"select", "with", "from", "values", "format", "settings", "as", "comment",
                          "order", "primary", "by"});
}

void ReadTail(Reader& in, Export& command) {
  const Tokens& tokens = in.tokens();
  const auto read_columns = [&] {
    if (!tokens.IsGroup(in.at()) || tokens.StartsQuery(in.at())) return;
    in.List([&] { command.columns.push_back(in.Name("a column")); });
  };
  read_columns();
  if (!command.table && in.Accept({"partition", "by"})) {
    command.partition_keys = ReadPartitionKeys(in);
    if (command.columns.empty()) read_columns();
  }
  command.by_name = in.Accept({"by", "name"});
  if (in.Accept("settings")) std::ranges::move(in.ReadSettings(), std::back_inserter(in.settings));
  if (in.Sees({"format", "values"})) in.Skip();
  if (in.Peek().Is("format"))
    in.Refuse("rows within the statement", "write VALUES, or SELECT them from file()");
  if (!tokens.StartsQuery(in.at())) in.Expected("a query, or VALUES");
  const Span query{in.at(), tokens.size()};
  Edits edits(tokens);
  if (in.Peek().Is("values")) RewriteRows(tokens, in.at(), edits);
  Rewrite(tokens, query, {.for_lake = true}, in.scope, edits);
  command.query = edits.Apply(query);
  in.MoveTo(query.end);
}

}  // namespace

std::vector<EngineArgument> ReadFileArguments(Reader& in) {
  std::vector<EngineArgument> arguments;
  in.List([&] {
    if (ReadArgumentGroup(in, arguments)) return;
    EngineArgument argument;
    if (in.Peek(1).Is("=")) {
      argument.name = ToLower(in.Name("an argument's name"));
      in.Skip();
    }
    argument.value = ReadArgumentValue(in);
    arguments.push_back(std::move(argument));
  });
  return arguments;
}

std::vector<std::string> ReadPartitionKeys(Reader& in) {
  const Tokens& tokens = in.tokens();
  const size_t start = in.at();
  if (in.done()) in.Expected("an expression");
  do {
    in.Skip();
  } while (!in.done() &&
           !(EndsKey(tokens, in.at()) &&
             (tokens[in.at() - 1].kind != TokenKind::kSymbol || tokens[in.at() - 1].Is(")"))));
  const size_t open = start + (tokens[start].Is("tuple") ? 1 : 0);
  const bool tuple = tokens.IsGroup(open) && tokens.Skip(open) == in.at();
  std::vector<std::string> keys;
  for (const Span key : tuple ? tokens.Items(open) : std::vector<Span>{{start, in.at()}}) {
    if (key.size() == 1 && tokens[key.begin].name()) {
      keys.push_back(QuoteName(Unquote(tokens[key.begin])));
    } else if (key.size() > 0) {
      Edits edits(tokens);
      for (size_t i = key.begin; i < key.end; ++i) {
        // ClickHouse's is a whole number, unlike Spark's.
        if (Cursor(tokens, i).Sees({"rand", "(", ")"}))
          edits.Replace({i, i + 3}, "CAST(floor(random() * 4294967296) AS BIGINT)");
      }
      Rewrite(tokens, key, {.flavor = Flavor::kClickHouse, .for_lake = true}, in.scope, edits);
      keys.push_back(edits.Apply(key).text());
    }
  }
  return keys;
}

MaybeCommand ReadExport(Reader& in) {
  if (!in.Accept({"insert", "into"})) return {};
  if (in.Peek(1).name() && !in.Peek(1).IsAny({"values", "select"})) in.Accept("table");
  Export command;
  if (in.Peek().Is("function") && in.Peek(1).name() && in.Peek(2).Is("(") &&
      !IsReserved(in.Peek(1)) && !in.Peek(1).Is("values")) {
    in.Skip();
    command.function = ToLower(Unquote(in.Peek()));
    if (!IsFileFunction(command.function)) {
      in.Refuse(Format("INSERT INTO FUNCTION {}", command.function),
                "use s3, gcs, azureBlobStorage or file");
    }
    in.Skip();
    command.arguments = ReadFileArguments(in);
  } else {
    const Span name{in.at(), in.tokens().NameEnd(in.at())};
    if (!in.Peek().name() || name.size() > 5) return {};
    command.table = in.scope.Resolve(in.tokens().NameParts(name), false);
    if (!command.table || !in.scope.IsFileTable(*command.table)) return {};
    in.MoveTo(name.end);
  }
  ReadTail(in, command);
  return command;
}

}  // namespace tarn::dialect
