#include "base/text.h"
#include "dialect/statements/reader.h"

namespace tarn::dialect {
namespace {

std::map<std::string, std::string> ReadValues(Reader& in) {
  std::map<std::string, std::string> values;
  do {
    const size_t start = in.at();
    std::string key = ToLower(in.Name("a key"));
    in.Expect("=");
    if (!values.emplace(std::move(key), in.Value("a value")).second) {
      in.tokens().Fail(start, "this key is given twice");
    }
    if (in.Sees({"not", "overridable"})) in.Refuse("NOT OVERRIDABLE", "leave it out");
    in.Accept("overridable");
  } while (in.Accept(","));
  return values;
}

}  // namespace

MaybeCommand ReadCollection(Reader& in) {
  constexpr std::string_view kName = "the collection's name";
  if (in.Accept({"create", "named", "collection"})) {
    CreateCollection create{.if_not_exists = in.Accept({"if", "not", "exists"})};
    create.name = in.Name(kName);
    in.Expect("as");
    create.values = ReadValues(in);
    return create;
  }
  if (in.Accept({"alter", "named", "collection"})) {
    AlterCollection alter{.if_exists = in.Accept({"if", "exists"})};
    alter.name = in.Name(kName);
    if (!in.Peek().IsAny({"set", "delete"})) in.Expected("SET or DELETE");
    if (in.Accept("set")) alter.set = ReadValues(in);
    if (in.Accept("delete"))
      in.BareList([&] { alter.remove.push_back(ToLower(in.Name("a key"))); });
    return alter;
  }
  if (in.Accept({"drop", "named", "collection"})) {
    const bool if_exists = in.Accept({"if", "exists"});
    return DropCollection{.name = in.Name(kName), .if_exists = if_exists};
  }
  return {};
}

}  // namespace tarn::dialect
