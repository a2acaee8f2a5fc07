#include "sql/commands.h"

#include <algorithm>

#include "mirror/agents/registry.h"

namespace tarn::sql {
namespace {

namespace agents = mirror::agents;

Columns TokenColumns() {
  return {{"name", table::TypeKind::kString}, {"token", table::TypeKind::kString}};
}

bool Exists(Context& context, const std::string& agent) {
  return std::ranges::count(agents::List(context.lake()), agent) > 0;
}

}  // namespace

Columns ColumnsOf(const dialect::CreateAgent& /*create*/) { return TokenColumns(); }
Columns ColumnsOf(const dialect::RenewAgent& /*renew*/) { return TokenColumns(); }

void Execute(Context& context, const dialect::CreateAgent& create) {
  context.CheckAlone("CREATE AGENT");
  Rows rows;
  if (!create.if_not_exists || !Exists(context, create.name)) {
    rows.push_back(MakeRow({create.name, agents::Create(context.lake(), create.name)}));
  }
  context.Answer(TokenColumns(), std::move(rows));
}

void Execute(Context& context, const dialect::RenewAgent& renew) {
  context.CheckAlone("ALTER AGENT");
  context.Answer(TokenColumns(),
                 {MakeRow({renew.name, agents::Renew(context.lake(), renew.name)})});
}

void Execute(Context& context, const dialect::RevokeAgent& revoke) {
  context.CheckAlone("ALTER AGENT");
  agents::Revoke(context.lake(), revoke.name);
}

void Execute(Context& context, const dialect::DropAgent& drop) {
  context.CheckAlone("DROP AGENT");
  if (drop.if_exists && !Exists(context, drop.name)) return;
  agents::Drop(context.lake(), drop.name);
}

}  // namespace tarn::sql
