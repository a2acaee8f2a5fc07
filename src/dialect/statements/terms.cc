#include "dialect/statements/terms.h"

#include <array>
#include <utility>

#include "base/text.h"

namespace tarn::dialect {
namespace {

using Kind = iceberg::Transform::Kind;

constexpr auto kSpellings = std::to_array<std::pair<Kind, std::string_view>>({
    {Kind::kIdentity, " identity "},
    {Kind::kBucket, " bucket icebergbucket "},
    {Kind::kTruncate, " truncate icebergtruncate "},
    {Kind::kYear, " year years toyear tostartofyear toyearnumsinceepoch torelativeyearnum "},
    {Kind::kMonth,
     " month months toyyyymm tostartofmonth tomonthnumsinceepoch torelativemonthnum "},
    {Kind::kDay, " day days date todate toyyyymmdd tostartofday torelativedaynum "},
    {Kind::kHour, " hour hours date_hour tostartofhour torelativehournum "},
    {Kind::kVoid, " void "},
});

Kind ReadKind(Cursor& in) {
  const std::string name = Unquote(in.Peek());
  for (const auto& [kind, names] : kSpellings) {
    if (names.find(" " + ToLower(name) + " ") == std::string_view::npos) continue;
    in.Skip();
    return kind;
  }
  in.Refuse(Format("the transform {}", name),
            "use a column, year, month, day, hour, bucket(n, column) or truncate(n, column)");
}

}  // namespace

iceberg::Term ReadTerm(Cursor& in) {
  if (!in.Peek().name()) in.Expected("a column, or a transform such as day(ts)");
  if (!in.Peek(1).Is("(")) return {.column = in.Path("a column")};
  iceberg::Term term{.transform = {.kind = ReadKind(in)}};
  const bool sized = term.transform.kind == Kind::kBucket || term.transform.kind == Kind::kTruncate;
  const auto read_size = [&] {
    term.transform.argument = static_cast<int32_t>(in.Integer("a number", 1, INT32_MAX));
  };
  in.Expect("(");
  if (sized && !in.Peek().name()) {
    read_size();
    in.Expect(",");
  }
  term.column = in.Path("a column");
  if (sized && term.transform.argument == 0) {
    in.Expect(",");
    read_size();
  }
  if (in.Peek().IsAny({",", "("})) in.Refuse("a transform of anything but one column", "name one");
  in.Expect(")");
  return term;
}

iceberg::PartitionTerm ReadPartitionTerm(Cursor& in) {
  iceberg::PartitionTerm field{.term = ReadTerm(in)};
  if (in.Accept("as")) field.name = in.Name("the partition field's name");
  return field;
}

iceberg::SortTerm ReadSortTerm(Cursor& in, Nulls nulls) {
  iceberg::SortTerm field{.term = ReadTerm(in)};
  field.descending = !in.Accept("asc") && in.Accept("desc");
  field.nulls_first = nulls == Nulls::kLowest && !field.descending;
  if (in.Accept("nulls")) {
    field.nulls_first = in.Accept("first");
    if (!field.nulls_first) in.Expect("last");
  }
  return field;
}

std::vector<iceberg::SortTerm> ReadKey(Cursor& in) {
  if (in.Sees({"tuple", "("})) in.Skip();
  if (!in.Peek().Is("(")) return {ReadSortTerm(in, Nulls::kLast)};
  std::vector<iceberg::SortTerm> terms;
  in.List([&] { terms.push_back(ReadSortTerm(in, Nulls::kLast)); });
  return terms;
}

}  // namespace tarn::dialect
