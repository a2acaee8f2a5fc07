#include "dialect/statements/reader.h"

namespace tarn::dialect {

MaybeCommand ReadAgent(Reader& in) {
  constexpr std::string_view kName = "the agent's name";
  if (in.Accept({"create", "agent"})) {
    const bool if_not_exists = in.Accept({"if", "not", "exists"});
    return CreateAgent{in.Name(kName), if_not_exists};
  }
  if (in.Accept({"drop", "agent"})) {
    const bool if_exists = in.Accept({"if", "exists"});
    return DropAgent{in.Name(kName), if_exists};
  }
  if (!in.Accept({"alter", "agent"})) return {};
  const std::string name = in.Name(kName);
  if (in.Accept({"new", "token"})) return RenewAgent{name};
  if (!in.Accept({"revoke", "token"})) in.Expected("NEW TOKEN or REVOKE TOKEN");
  return RevokeAgent{name};
}

}  // namespace tarn::dialect
