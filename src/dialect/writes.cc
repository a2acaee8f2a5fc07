#include "dialect/writes.h"

#include <algorithm>

#include "dialect/commands.h"
#include "dialect/expressions.h"
#include "dialect/rewriter.h"

namespace tarn::dialect {
namespace {

// Past this, a PARTITION clause's values are given once, in a query around the rows.
constexpr size_t kMaxRepeatedBytes = size_t{16} << 20U;

const table::Field& FindPartitionColumn(Cursor& in, const iceberg::Metadata& metadata) {
  const size_t at = in.at();
  const std::string name = in.Name("a partition column");
  const table::Field* found = nullptr;
  for (const iceberg::PartitionField& field : metadata.spec().fields) {
    if (field.transform.kind != iceberg::Transform::Kind::kIdentity) continue;
    const auto& columns = metadata.schema().fields;
    const auto column = std::ranges::find(columns, field.source_id, &table::Field::id);
    if (column == columns.end() || !SameName(column->name, name)) continue;
    if (found == nullptr || column->name == name) found = &*column;
  }
  if (found == nullptr) {
    in.tokens().Fail(at, Format("the table is not partitioned by the column {} itself, so "
                                "PARTITION cannot name it; give its values in the query",
                                QuoteName(name)));
  }
  return *found;
}

PartitionValues ReadPartition(Cursor& in, const iceberg::Metadata& metadata, Scope& scope) {
  PartitionValues values;
  const std::vector<Span> items = in.tokens().Items(in.at());
  in.Skip();
  for (const Span item : items) {
    Cursor part(in.tokens(), item.begin);
    const table::Field& column = FindPartitionColumn(part, metadata);
    if (item.size() == 1) continue;
    part.Expect("=");
    const table::Literal value =
        EvaluateConstant(in.tokens(), {part.at(), item.end}, column.type, Flavor::kDuckDb, scope);
    if (!values.emplace(column.id, value).second) {
      in.tokens().Fail(item.begin, Format("PARTITION names {} twice", QuoteName(column.name)));
    }
  }
  return values;
}

size_t QueryEnd(const Tokens& tokens, size_t i) {
  for (; i < tokens.size(); i = tokens.Skip(i)) {
    if (tokens[i - 1].IsAny({".", "as"})) continue;
    if (tokens[i].Is("returning")) break;
    if (Cursor(tokens, i).Sees({"on", "conflict"}) && tokens[i + 2].IsAny({"(", "do"})) break;
  }
  return i;
}

void SupplyValues(const Tokens& tokens, size_t query, const std::string& values, Edits& edits) {
  const size_t end = QueryEnd(tokens, query);
  if (tokens[query].Is("values")) {
    Edits unused(tokens);
    const std::vector<Span> rows = RewriteRows(tokens, query, unused);
    const auto is_group = [&](Span row) {
      return tokens.Skip(row.begin) == row.end && row.size() > 1;
    };
    // In place, the rows still take their types from the table and may say DEFAULT.
    if (!rows.empty() && rows.back().end == end && std::ranges::all_of(rows, is_group) &&
        rows.size() * values.size() <= kMaxRepeatedBytes) {
      for (const Span row : rows) edits.Before(row.end - 1, values);
      return;
    }
  }
  edits.Before(query, "SELECT *" + values + " FROM (");
  edits.After(end - 1, ")");
}

// The query gives the other columns: those listed, or else all in the table's order.
void AddPartitionColumns(const Cursor& in, Span list, bool by_name, const table::Schema& schema,
                         const PartitionValues& partition, Edits& edits) {
  std::string others;
  std::string names;
  std::string values;
  for (const table::Field& column : schema.fields) {
    const std::string name = QuoteName(column.name);
    const auto value = partition.find(column.id);
    if (value == partition.end()) {
      others += ", " + name;
    } else {
      names += ", " + name;
      values += ", " + ToSql(value->second, column.type) + (by_name ? " AS " + name : "");
    }
  }
  if (list.size() > 0) {
    edits.Before(list.end - 1, names);
  } else if (!by_name) {
    edits.Before(in.at(), "(" + (others + names).substr(2) + ") ");
  }
  SupplyValues(in.tokens(), in.at(), values, edits);
}

bool EndsRow(const Tokens& tokens, size_t i) {
  return i >= tokens.size() ||
         tokens[i].IsAny({",", ")", "as", "on", "join", "select", "values"}) ||
         StartsClause(tokens[i]);
}

// How many tokens at the start of `name` name the target.
size_t QualifierLength(const Tokens& tokens, Span name, const TableUse& target) {
  const std::string& table = target.alias ? *target.alias : target.parts.back();
  const size_t longest = target.alias ? 2 : 8;
  for (size_t length = 2; length < name.size() && length <= longest; length += 2) {
    const bool qualified = length == 2 || length / 2 <= target.parts.size();
    if (qualified && SameName(Unquote(tokens[name.begin + length - 2]), table)) return length;
  }
  return 0;
}

}  // namespace

PartitionValues RewriteInsert(Cursor& in, const TableUse& target, Scope& scope, Edits& edits) {
  const Tokens& tokens = in.tokens();
  iceberg::MetadataPtr metadata;
  PartitionValues partition;
  if (const size_t clause = in.at(); in.Peek().Is("partition") && tokens.IsGroup(clause + 1)) {
    if (const auto table = FindInLake(target, scope)) metadata = scope.Load(table->name);
    if (!metadata) {
      tokens.Fail(
          target.span.begin,
          Format("PARTITION needs a table of the lake, and {} is none", tokens.Text(target.span)),
          Code::kNotFound);
    }
    in.Skip();
    partition = ReadPartition(in, *metadata, scope);
    edits.Replace({clause, in.at()}, "");
  }
  if (in.Sees({"if", "not", "exists"})) in.Refuse("INSERT ... IF NOT EXISTS", "use MERGE");
  if (in.Sees({"replace", "where"})) {
    in.Refuse("INSERT ... REPLACE WHERE", "use DELETE and INSERT between BEGIN and COMMIT");
  }
  bool by_name = in.Accept({"by", "name"});
  in.Accept({"by", "position"});
  Span list{in.at(), in.at()};
  if (tokens.IsGroup(in.at()) && !tokens.StartsQuery(in.at())) in.Skip();
  list.end = in.at();
  if (in.Sees({"format", "values"})) {
    edits.Replace(in.at(), "");
    in.Skip();
  }
  if (!partition.empty())
    AddPartitionColumns(in, list, by_name, metadata->schema(), partition, edits);
  if (in.Peek().Is("values")) RewriteRows(tokens, in.at(), edits);
  return partition;
}

std::vector<Span> RewriteRows(const Tokens& tokens, size_t i, Edits& edits) {
  std::vector<Span> rows;
  for (++i; !EndsRow(tokens, i);) {
    const size_t begin = i;
    if (tokens[i].Is("(")) {
      i = tokens.Skip(i);
    } else {
      while (!EndsRow(tokens, i)) i = tokens.Skip(i);
      edits.Before(begin, "(");
      edits.After(i - 1, ")");
    }
    rows.push_back({begin, i});
    if (tokens[i].Is("(")) {
      edits.Before(i, ", ");
    } else if (!tokens[i++].Is(",")) {
      break;
    }
  }
  return rows;
}

void RewriteInlineTable(const Tokens& tokens, size_t i, Edits& edits) {
  Edits unused(tokens);
  const std::vector<Span> rows = RewriteRows(tokens, i, unused);
  if (rows.empty()) return;
  const Token next = tokens[rows.back().end];
  if (!tokens[i - 1].Is("(") && !next.Is("as") && (!next.name() || IsReserved(next))) {
    const size_t width = tokens.IsGroup(i + 1) ? tokens.Items(i + 1).size() : 1;
    std::string alias = ") AS \"values\"(col1";
    for (size_t n = 2; n <= width; ++n) alias += Format(", col{}", n);
    edits.Before(i, "(");
    edits.After(rows.back().end - 1, alias + ")");
  }
  RewriteRows(tokens, i, edits);
}

void RewriteColumnList(const Tokens& tokens, size_t i, const TableUse& target, Edits& edits) {
  for (const Span item : tokens.Items(i)) {
    if (!tokens[item.begin].name() || tokens.NameEnd(item.begin) != item.end) continue;
    const size_t length = QualifierLength(tokens, item, target);
    if (length + 1 < item.size()) {
      Cursor(tokens, item.begin).Refuse("inserting into a struct's field", "give the whole struct");
    }
    if (length > 0) edits.Replace(item, QuoteName(Unquote(tokens[item.end - 1])));
  }
}

}  // namespace tarn::dialect
