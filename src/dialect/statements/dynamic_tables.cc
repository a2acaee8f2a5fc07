#include <chrono>

#include "base/units.h"
#include "dialect/statements/reader.h"
#include "dialect/statements/table_clauses.h"

namespace tarn::dialect {
namespace {

constexpr std::string_view kNoun = "a dynamic table";

TargetLag ReadLag(Reader& in) {
  in.Accept("=");
  if (in.Accept("downstream")) return std::nullopt;
  const size_t start = in.at();
  const std::string text = in.String("a time such as '10 seconds', or DOWNSTREAM");
  if (SameName(text, "downstream")) return std::nullopt;
  const Duration lag = ParseDuration(text);
  if (lag < std::chrono::seconds(1))
    in.tokens().Fail(start, "TARGET_LAG must be at least 1 second");
  return lag;
}

CreateDynamic::Mode ReadMode(Reader& in) {
  in.Accept("=");
  const size_t start = in.at();
  const std::string mode = in.Value("AUTO, FULL or INCREMENTAL");
  if (SameName(mode, "full")) return CreateDynamic::Mode::kFull;
  if (SameName(mode, "incremental")) return CreateDynamic::Mode::kIncremental;
  if (!SameName(mode, "auto")) Cursor(in.tokens(), start).Expected("AUTO, FULL or INCREMENTAL");
  return CreateDynamic::Mode::kAuto;
}

void ReadClauses(Reader& in, CreateDynamic& create) {
  bool has_lag = false;
  for (size_t start = 0; start != in.at() && !in.done();) {
    start = in.at();
    if (in.Accept("target_lag")) {
      create.target_lag = ReadLag(in);
      has_lag = true;
    } else if (in.Accept("refresh_mode")) {
      create.mode = ReadMode(in);
    } else if (in.Accept("warehouse")) {
      in.Accept("=");
      in.Value("a warehouse");
      in.notices.emplace_back("Tarn has no need of WAREHOUSE, and ignores it");
    } else if (in.Accept("initialize")) {
      in.Accept("=");
      if (!in.Accept("on_create")) in.Refuse("this INITIALIZE", "a new table is filled at once");
    } else if (in.Sees({"engine"})) {
      in.Refuse("ENGINE in a dynamic table", "leave it out");
    } else {
      ReadTableClauses(in, create.table);
    }
  }
  if (!has_lag) in.Expected("TARGET_LAG = '…' or TARGET_LAG = DOWNSTREAM");
  if (!create.table.engine.empty() || !create.table.definition.columns.empty()) {
    in.Refuse("an engine or a column's type here", "the query gives a dynamic table its columns");
  }
}

CreateDynamic ReadCreate(Reader& in, bool replace) {
  CreateDynamic create{.table = {.replace = replace}};
  create.table.if_not_exists = in.Accept({"if", "not", "exists"});
  if (replace && create.table.if_not_exists) {
    in.tokens().Fail(in.at() - 3, "REPLACE and IF NOT EXISTS contradict each other; leave one out");
  }
  create.table.name = create.view.name = in.NeedLakeName(kNoun, true);
  if (in.Peek().Is("(")) {
    in.List([&] {
      create.view.columns.push_back(in.Name("a column's name"));
      if (in.Peek().name()) in.Refuse("a column's type here", "cast the column in the query");
    });
  }
  ReadClauses(in, create);
  ReadStoredQuery(in, create.view, kNoun, "it always runs with the default ones");
  return create;
}

MaybeCommand ReadAlter(Reader& in) {
  using enum AlterDynamic::Action;
  AlterDynamic alter{.if_exists = in.Accept({"if", "exists"})};
  alter.name = in.NeedLakeName(kNoun);
  if (in.Accept({"rename", "to"})) {
    return Rename{alter.name, ReadNewName(in, alter.name), false, alter.if_exists};
  }
  if (in.Accept("refresh")) {
    alter.action = in.Accept("full") ? kRefreshFull : kRefresh;
  } else if (in.Accept("suspend")) {
    alter.action = kSuspend;
  } else if (in.Accept("resume")) {
    alter.action = kResume;
  } else if (in.Accept({"set", "target_lag"})) {
    alter.action = kSetLag;
    alter.target_lag = ReadLag(in);
  } else {
    in.Expected("REFRESH, SUSPEND, RESUME, SET TARGET_LAG or RENAME TO");
  }
  return alter;
}

}  // namespace

MaybeCommand ReadDynamic(Reader& in) {
  if (in.Accept({"show", "dynamic", "tables"})) {
    Query query;
    query.sql.Add("FROM system.dynamic_tables", 0);
    return query;
  }
  const Token verb = in.Peek();
  if (!in.AcceptAny({"create", "alter", "drop"})) return {};
  const bool replace = verb.Is("create") && in.Accept({"or", "replace"});
  if (!in.Accept({"dynamic", "table"}) && !in.Accept({"dynamic", "iceberg", "table"})) return {};
  if (verb.Is("create")) return ReadCreate(in, replace);
  if (verb.Is("alter")) return ReadAlter(in);
  Drop drop{.if_exists = in.Accept({"if", "exists"}), .dynamic = true};
  drop.name = in.NeedLakeName(kNoun);
  drop.purge = in.Accept("purge");
  return drop;
}

}  // namespace tarn::dialect
