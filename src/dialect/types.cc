#include "dialect/types.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.h"

namespace tarn::dialect {
namespace {

using table::Type;
using Kind = table::TypeKind;

constexpr int kMaxDepth = 64;
constexpr int32_t kMaxPrecision = 38;
constexpr int64_t kMicrosecondDigits = 6;
constexpr int64_t kFloatBits = 24;

// Types whose arguments, if any, do not change what is stored.
struct Family {
  std::string_view names;  // Each between spaces.
  Kind kind;
  std::string_view duckdb;  // Empty if DuckDB knows the names.
  int32_t precision = 0;
};
constexpr auto kFamilies = std::to_array<Family>({
    {" boolean bool logical ", Kind::kBoolean},
    {" int integer int4 int32 signed integral smallint int2 int16 short tinyint int1 utinyint "
     "uint8 "
     "usmallint uint16 ",
     Kind::kInt},
    {" byte ", Kind::kInt, "TINYINT"},
    {" bigint long int8 int64 oid uinteger uint32 ", Kind::kLong},
    {" ubigint uint64 ", Kind::kDecimal, "", 20},
    {" hugeint int128 uhugeint uint128 ", Kind::kDecimal, "", kMaxPrecision},
    {" real float4 ", Kind::kFloat},
    {" float32 ", Kind::kFloat, "FLOAT"},
    {" double float8 ", Kind::kDouble},
    {" float64 ", Kind::kDouble, "DOUBLE"},
    {" date ", Kind::kDate},
    {" date32 ", Kind::kDate, "DATE"},
    {" timestamp_s timestamp_ms timestamp_us ", Kind::kTimestamp},
    {" timestamp_ntz ", Kind::kTimestamp, "TIMESTAMP"},
    {" timestamptz ", Kind::kTimestampTz},
    {" timestamp_ltz ", Kind::kTimestampTz, "TIMESTAMPTZ"},
    {" string varchar text char character bpchar nvarchar nchar json enum ", Kind::kString},
    {" fixedstring enum8 enum16 ipv4 ipv6 ", Kind::kString, "VARCHAR"},
    {" uuid guid ", Kind::kUuid},
    {" binary blob bytea varbinary ", Kind::kBinary},
});

const Family* FindFamily(const std::string& name) {
  const std::string word = " " + name + " ";
  const auto* found = std::ranges::find_if(kFamilies, [&](const Family& family) {
    return family.names.find(word) != std::string_view::npos;
  });
  return found == kFamilies.end() ? nullptr : found;
}

// Whether a type that DuckDB would refuse, or read otherwise, may start at `i`.
bool MayBeForeign(const Tokens& tokens, size_t i, Flavor flavor) {
  const Token token = tokens[i];
  const Token next = tokens[i + 1];
  if (!token.word() || next.Is(".")) return false;
  if (flavor == Flavor::kSpark && token.IsAny({"timestamp", "decimal", "dec", "numeric"})) {
    return true;
  }
  if (next.Is("<") && token.IsAny({"array", "map", "struct"})) return true;
  if (next.Is("(") && token.IsAny({"array", "tuple", "nullable", "lowcardinality", "decimal32",
                                   "decimal64", "decimal128", "fixed"})) {
    return true;
  }
  if (token.Is("datetime")) return next.Is("(") && tokens[i + 2].string();
  const Family* family = FindFamily(ToLower(token.text));
  return token.Is("datetime64") || (family != nullptr && !family->duckdb.empty());
}

struct Spelled {
  Type type;
  std::string duckdb;
};

class TypeReader {
 public:
  // A type `to_store` must be one of Iceberg's.
  TypeReader(Cursor& cursor, Flavor flavor, bool to_store)
      : in_(cursor), flavor_(flavor), to_store_(to_store) {}

  Spelled Read() {
    const int depth = depth_;
    Descend();
    Spelled result = ReadBase();
    while (in_.Peek().IsAny({"[", "array"})) {
      Descend();
      const size_t start = in_.at();
      in_.Accept("array");
      if (in_.Peek().Is("[")) in_.Skip();
      result.duckdb += (in_.tokens()[start].word() ? " " : "") + TextFrom(start);
      result.type = {.kind = Kind::kList, .children = {{.name = "element", .type = result.type}}};
    }
    depth_ = depth;
    return result;
  }

 private:
  void Descend() {
    if (++depth_ > kMaxDepth)
      in_.Refuse(Format("a type nested over {} deep", kMaxDepth), "flatten it");
  }

  std::string TextFrom(size_t start) const {
    return std::string(in_.tokens().Text({start, in_.at()}));
  }

  Spelled ReadBase() {
    const size_t start = in_.at();
    if (!in_.Peek().name()) in_.Expected("a type");
    const std::string name = ToLower(in_.Path("a type").back());
    if (in_.Peek().IsAny({"(", "<"})) {
      if (name == "array" || name == "list") return ReadList();
      if (name == "map") return ReadMap();
      if (name == "struct" || name == "row" || name == "tuple") return ReadStruct(name == "tuple");
    }
    if ((name == "nullable" || name == "lowcardinality") && in_.Accept("(")) {
      Spelled inner = Read();
      in_.Expect(")");
      return inner;
    }
    std::optional<Spelled> result = ReadNumber(name);
    if (!result) result = ReadTime(name);
    if (!result) result = ReadPlain(name, start);
    if (!result) {
      if (to_store_) RefuseType(start);
      if (in_.Peek().Is("(")) in_.Skip();
      result.emplace();
    }
    if (result->duckdb.empty()) result->duckdb = TextFrom(start);
    return *std::move(result);
  }

  [[noreturn]] void RefuseType(size_t start) {
    const std::string text = TextFrom(start);
    in_.MoveTo(start);
    in_.Refuse(Format("the type {}", text),
               "a column is BOOLEAN, INT, BIGINT, FLOAT, DOUBLE, DECIMAL, DATE, TIME, TIMESTAMP or "
               "TIMESTAMPTZ in microseconds, STRING, UUID, BINARY, or a list, map or struct");
  }

  std::optional<Spelled> ReadPlain(const std::string& name, size_t start) {
    if (name == "fixed" && in_.Accept("(")) {
      const auto length = static_cast<int32_t>(in_.Integer("a length", 1, INT32_MAX));
      in_.Expect(")");
      return Spelled{{.kind = Kind::kFixed, .length = length}, "BLOB"};
    }
    if (flavor_ == Flavor::kClickHouse && in_.tokens()[start].text == "Int8") {
      return Spelled{{.kind = Kind::kInt}};
    }
    const Family* family = FindFamily(name);
    if (family == nullptr) return std::nullopt;
    in_.AcceptAny({"precision", "varying"});
    if (in_.Peek().Is("(") && (family->kind == Kind::kString || family->kind == Kind::kBinary)) {
      in_.Skip();
    }
    return Spelled{{.kind = family->kind, .precision = family->precision},
                   std::string(family->duckdb)};
  }

  std::optional<Spelled> ReadNumber(const std::string& name) {
    if (name == "float") {
      int64_t bits = kFloatBits;
      if (in_.Peek().Is("(")) in_.List([&] { bits = in_.Integer("a number of bits", 1, 53); });
      return Spelled{{.kind = bits > kFloatBits ? Kind::kDouble : Kind::kFloat}};
    }
    int64_t precision = name == "decimal32" ? 9 : name == "decimal64" ? 18 : kMaxPrecision;
    int64_t scale = 0;
    if (name == "decimal32" || name == "decimal64" || name == "decimal128") {
      in_.List([&] { scale = in_.Integer("a scale", 0, precision); });
    } else if (name != "decimal" && name != "dec" && name != "numeric") {
      return std::nullopt;
    } else if (in_.Accept("(")) {
      precision = in_.Integer("a precision", 1, kMaxPrecision);
      if (in_.Accept(",")) scale = in_.Integer("a scale", 0, precision);
      in_.Expect(")");
    } else {
      precision = flavor_ == Flavor::kDuckDb ? 18 : 10;
      scale = flavor_ == Flavor::kDuckDb ? 3 : 0;
    }
    return Spelled{{.kind = Kind::kDecimal,
                    .precision = static_cast<int32_t>(precision),
                    .scale = static_cast<int32_t>(scale)},
                   Format("DECIMAL({}, {})", precision, scale)};
  }

  std::optional<Spelled> ReadTime(const std::string& name) {
    if (name != "time" && name != "timestamp" && name != "datetime" && name != "datetime64") {
      return std::nullopt;
    }
    bool zoned = name == "timestamp" && flavor_ == Flavor::kSpark;
    int64_t digits = kMicrosecondDigits;
    const auto read_argument = [&] {
      if (!in_.Peek().string()) {
        digits = in_.Integer("a number of digits", 0, 9);
      } else {
        zoned = true;
        in_.Skip();
      }
    };
    if (in_.Peek().Is("(")) in_.List(read_argument);
    if (in_.Accept({"with", "time", "zone"}) || in_.Accept({"with", "local", "time", "zone"})) {
      zoned = true;
    }
    if (in_.Accept({"without", "time", "zone"})) zoned = false;
    if (to_store_ && digits > kMicrosecondDigits) return std::nullopt;
    if (name == "time") return zoned ? std::nullopt : std::optional(Spelled{{.kind = Kind::kTime}});
    if (zoned) return Spelled{{.kind = Kind::kTimestampTz}, "TIMESTAMPTZ"};
    // DuckDB cannot cast a zoned time to its coarser types.
    if (name == "datetime64") digits = std::max(digits, kMicrosecondDigits);
    return Spelled{{.kind = Kind::kTimestamp},
                   digits == kMicrosecondDigits ? "TIMESTAMP" : Format("TIMESTAMP({})", digits)};
  }

  // Moves past the opening bracket, and returns the closing one.
  std::string_view Open() {
    if (in_.Accept("<")) return ">";
    in_.Expect("(");
    return ")";
  }

  // Adds a child to `parent`, and returns its type in DuckDB's spelling.
  std::string ReadChild(std::string name, Type& parent) {
    Spelled child = Read();
    table::Field field{.name = std::move(name), .type = std::move(child.type)};
    field.required = in_.Accept({"not", "null"});
    if (in_.Accept("comment")) field.doc = in_.String("a comment");
    parent.children.push_back(std::move(field));
    return std::move(child.duckdb);
  }

  Spelled ReadList() {
    const std::string_view close = Open();
    Spelled list{{.kind = Kind::kList}};
    list.duckdb = ReadChild("element", list.type) + "[]";
    in_.Expect(close);
    return list;
  }

  Spelled ReadMap() {
    const std::string_view close = Open();
    Spelled map{{.kind = Kind::kMap}};
    const std::string key = ReadChild("key", map.type);
    map.type.children[0].required = true;
    in_.Expect(",");
    map.duckdb = Format("MAP({}, {})", key, ReadChild("value", map.type));
    in_.Expect(close);
    return map;
  }

  // A tuple's members need no names, and are then numbered.
  Spelled ReadStruct(bool tuple) {
    const std::string_view close = Open();
    Spelled result{{.kind = Kind::kStruct}, "STRUCT("};
    do {
      const size_t count = result.type.children.size();
      if (count > 0 && in_.Peek().Is(close)) break;
      const bool named = !tuple || in_.Peek(1).name();
      const std::string name = named ? in_.Name("a field's name") : std::to_string(count + 1);
      in_.Accept(":");
      result.duckdb += (count > 0 ? ", " : "") + QuoteName(name) + " ";
      result.duckdb += ReadChild(name, result.type);
    } while (in_.Accept(","));
    in_.Expect(close);
    result.duckdb += ")";
    return result;
  }

  Cursor& in_;
  Flavor flavor_;
  bool to_store_;
  int depth_ = 0;
};

}  // namespace

Type ReadType(Cursor& cursor, Flavor flavor) {
  return TypeReader(cursor, flavor, true).Read().type;
}

size_t RewriteType(const Tokens& tokens, size_t i, Flavor flavor, Edits& edits) {
  bool foreign = MayBeForeign(tokens, i, flavor);
  if (!foreign) {
    if (!tokens[i].IsAny({"struct", "row", "map"}) || !tokens.IsGroup(i + 1)) return i;
    const size_t end = tokens.Skip(i + 1);
    // A word before a name is a field's own name.
    for (size_t j = i + 2; j < end && !foreign; ++j) {
      foreign = !tokens[j + 1].name() && MayBeForeign(tokens, j, flavor);
    }
    if (!foreign) return end;
  }
  Cursor cursor(tokens, i);
  std::string text = TypeReader(cursor, flavor, false).Read().duckdb;
  edits.Replace({i, cursor.at()}, std::move(text));
  return cursor.at();
}

}  // namespace tarn::dialect
