#include "mirror/agents/errands.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/json_fields.h"
#include "base/units.h"
#include "iceberg/schema_json.h"
#include "mirror/agents/registry.h"
#include "mirror/layout.h"
#include "mirror/records.h"

namespace tarn::mirror::agents {
namespace {

using json::Json;

constexpr int kVersion = 1;
constexpr Duration kPatience = std::chrono::seconds(60);
constexpr Duration kPause = std::chrono::milliseconds(25);

constexpr auto kCodes = std::to_array<std::pair<Code, std::string_view>>({
    {Code::kInvalid, "invalid"},
    {Code::kNotFound, "not_found"},
    {Code::kExists, "exists"},
    {Code::kDenied, "denied"},
    {Code::kConflict, "conflict"},
    {Code::kUnavailable, "unavailable"},
    {Code::kNoSpace, "no_space"},
    {Code::kCorrupt, "corrupt"},
    {Code::kUnsupported, "unsupported"},
    {Code::kUnknownOutcome, "unknown_outcome"},
    {Code::kCancelled, "unavailable"},  // It is the other side that is stopping.
});

std::vector<std::string> ListAt(const Json& object, const char* key) {
  std::vector<std::string> texts;
  for (const Json& text : json::At(object, key)) texts.push_back(json::TextOf(text));
  return texts;
}

Json ToJson(const source::TableInfo& info) {
  table::Schema schema;
  Json keys = Json::array();
  int32_t last_id = 0;
  for (const source::Column& column : info.columns) {
    AssignIds(schema.fields.emplace_back(table::Field{.name = column.name, .type = column.type}),
              last_id);
    if (column.key) keys.push_back(column.name);
  }
  return {{"schema", info.schema},
          {"table", info.table},
          {"keys", keys},
          {"columns", iceberg::SchemaToJson(schema)},
          {"excluded", info.excluded},
          {"unique_key", info.unique_key},
          {"problem", info.problem},
          {"notices", info.notices}};
}

source::TableInfoPtr ToTable(const Json& table) {
  auto info = std::make_shared<source::TableInfo>();
  info->schema = json::TextAt(table, "schema");
  info->table = json::TextAt(table, "table");
  info->name = source::QualifiedName(info->schema, info->table);
  const std::vector<std::string> keys = ListAt(table, "keys");
  for (table::Field& field : iceberg::ParseSchema(json::TextAt(table, "columns")).fields) {
    const bool key = std::ranges::count(keys, field.name) > 0;
    info->columns.push_back({std::move(field.name), std::move(field.type), key});
  }
  for (std::string& column : ListAt(table, "excluded")) info->excluded.insert(std::move(column));
  info->unique_key = json::At(table, "unique_key") == true;
  info->problem = json::TextAt(table, "problem");
  info->notices = ListAt(table, "notices");
  return info;
}

void Withdraw(const catalog::Lake& lake, const state::JobKey& job, const std::string& request) {
  for (const auto& [id, text] : lake.state.ListRequests(job)) {
    if (text == request) lake.state.RemoveRequest(job, id);
  }
}

}  // namespace

std::string Encode(const Errand& errand) {
  return json::Dump({{"version", kVersion},
                     {"id", errand.id},
                     {"kind", errand.kind == Errand::Kind::kDropLog ? "drop_log" : "inspect"},
                     {"definition", mirror::Encode(errand.definition)},
                     {"deadline", errand.deadline.time_since_epoch().count()}});
}

Errand DecodeErrand(std::string_view text) {
  const Json errand = json::ParseOrNull(text);
  if (json::IntegerAt(errand, "version") != kVersion) {
    throw Error(Code::kUnsupported, "a later Tarn sent this agent an errand; upgrade it");
  }
  return {
      json::TextAt(errand, "id"),
      json::TextAt(errand, "kind") == "drop_log" ? Errand::Kind::kDropLog : Errand::Kind::kInspect,
      Decode<Definition>(json::TextAt(errand, "definition")),
      Instant(Duration(json::IntegerAt(errand, "deadline")))};
}

std::string EncodeAnswer(const source::Inspection& inspection) {
  Json answer = {{"version", kVersion}, {"notices", inspection.notices}};
  for (const auto& [name, problems] : inspection.prerequisites.all()) {
    answer["prerequisites"].push_back({{"name", name}, {"problems", problems}});
  }
  for (const source::TableInfoPtr& info : inspection.tables)
    answer["tables"].push_back(ToJson(*info));
  return json::Dump(answer);
}

std::string EncodeAnswer(const Error& error) {
  return json::Dump(
      {{"version", kVersion}, {"code", NameOf(error.code())}, {"message", error.what()}});
}

source::Inspection DecodeAnswer(std::string_view text) {
  const Json answer = json::ParseOrNull(text);
  if (json::IntegerAt(answer, "version") != kVersion) {
    throw Error(Code::kCorrupt, "the agent's answer cannot be read");
  }
  if (answer.contains("code")) {
    throw Error(CodeNamed(json::TextAt(answer, "code")), "{}", json::TextAt(answer, "message"));
  }
  source::Inspection inspection{.notices = ListAt(answer, "notices")};
  for (const Json& one : json::At(answer, "prerequisites")) {
    inspection.prerequisites.Add({json::TextAt(one, "name"), ListAt(one, "problems")});
  }
  for (const Json& table : json::At(answer, "tables")) inspection.tables.push_back(ToTable(table));
  return inspection;
}

source::Inspection Ask(const catalog::Lake& lake, Errand::Kind kind, const Definition& definition) {
  Clock& clock = lake.env.clock;
  const state::JobKey job = JobKeyOf(definition.agent);
  const Errand errand{lake.env.random.Uuid(), kind, definition, clock.Now() + kPatience};
  const std::string request = Encode(errand);
  lake.state.AddRequest(job, request);
  for (const Duration end = clock.Monotonic() + kPatience;; clock.Sleep(kPause, {})) {
    const bool hopeless = !lake.state.IsRunning(job) || clock.Monotonic() >= end;
    const auto answers = lake.state.Read(job, kAnswerPrefix + errand.id);
    if (!answers.empty()) return DecodeAnswer(answers.begin()->second);
    if (hopeless) break;
  }
  Withdraw(lake, job, request);
  NeedPresent(lake, definition.agent);
  throw Error(Code::kUnavailable, "the agent {} gave no answer within {}; see its log",
              definition.agent, FormatDuration(kPatience));
}

std::string_view NameOf(Code code) {
  const auto* found = std::ranges::find(kCodes, code, &decltype(kCodes)::value_type::first);
  return found == kCodes.end() ? "internal" : found->second;
}

Code CodeNamed(std::string_view name) {
  const auto* found = std::ranges::find(kCodes, name, &decltype(kCodes)::value_type::second);
  return found == kCodes.end() ? Code::kInternal : found->first;
}

}  // namespace tarn::mirror::agents
