#include "mirror/records.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace nlohmann {

template <>
struct adl_serializer<tarn::Instant> {
  static void to_json(json& out, const tarn::Instant& time) {
    out = time.time_since_epoch().count();
  }
  static void from_json(const json& in, tarn::Instant& time) {
    time = tarn::Instant(tarn::Duration(in.get<int64_t>()));
  }
};

template <typename T>
struct adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) {
    out = value ? json(*value) : json();
  }
  static void from_json(const json& in, std::optional<T>& value) {
    if (!in.is_null()) value = in.get<T>();
  }
};

template <>
struct adl_serializer<tarn::Duration> {
  static void to_json(json& out, const tarn::Duration& duration) { out = duration.count(); }
  static void from_json(const json& in, tarn::Duration& duration) {
    duration = tarn::Duration(in.get<int64_t>());
  }
};

template <>
struct adl_serializer<tarn::iceberg::PartitionTerm> {
  static void to_json(json& out, const tarn::iceberg::PartitionTerm& field) {
    out = {{"column", field.term.column},
           {"transform", ToString(field.term.transform)},
           {"name", field.name}};
  }
  static void from_json(const json& in, tarn::iceberg::PartitionTerm& field) {
    in.at("column").get_to(field.term.column);
    field.term.transform = tarn::iceberg::ParseTransform(in.at("transform").get<std::string>());
    in.at("name").get_to(field.name);
  }
};

template <>
struct adl_serializer<tarn::table::DataFile> {
  static void to_json(json& out, const tarn::table::DataFile& file) { out = Serialize(file); }
  static void from_json(const json& in, tarn::table::DataFile& file) {
    file = tarn::table::ParseDataFile(in.get<std::string>());
  }
};

}  // namespace nlohmann

namespace tarn::source {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Bookmark, log, position, details)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Doubt, commit, message)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Retention, bytes, limit_bytes, limit_age, pinned)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rule, pattern, chosen)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Range, spec, bytes)

}  // namespace tarn::source

namespace tarn::mirror {

constexpr int kVersion = 2;

NLOHMANN_JSON_SERIALIZE_ENUM(Phase, {{Phase::kWaiting, "waiting"},
                                     {Phase::kCopying, "copying"},
                                     {Phase::kStreaming, "streaming"},
                                     {Phase::kPaused, "paused"},
                                     {Phase::kFailed, "failed"},
                                     {Phase::kDropped, "dropped"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableSettings, excluded, partitioning, paused)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Definition, source, log_name, tables, warehouse, options,
                                   default_schema, rules, settings, paused)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Copy, id, location, data_folder, schema, from, spool_bytes,
                                   resumable, planned, planned_at, ranges, offered, spec_id,
                                   last_field_id, index_id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reshaping, fingerprint, shape, schema, index_id, snapshot_id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FormerName, schema_name, table_name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableRecord, phase, schema_name, table_name, reason,
                                   failed_under, fingerprint, shape, shown, committed, rows, copy,
                                   arrangement, excluded, columns, asked_for, held, doubt,
                                   reshaping, former_name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FinishedRange, snapshot, files, exact)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Progress, copy_id, position, snapshot_id, rows)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunnerRequest, table, verification)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verdict, table, source_rows, lake_rows, ok, sample, note,
                                   position)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verification, tokens, error, tables)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableStatus, name, state, rows, progress, error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tagged, time)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Status, state, position, retained_log_bytes,
                                                changes, table_commits, last_commit_us, started,
                                                updated, error, tables)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Report, status, level_at, behind_since, retention)

// Version 2 only added fields, whose defaults mean what version 1 did.
void AddDefaults(nlohmann::json& stored, const nlohmann::json& defaults) {
  static const std::set<std::string> added = {
      "arrangement", "asked_for",     "exact",    "columns",     "default_schema",
      "details",     "doubt",         "excluded", "former_name", "held",
      "index_id",    "last_field_id", "paused",   "reshaping",   "retention",
      "rules",       "settings",      "spec_id",  "verification"};
  for (const auto& [key, value] : defaults.items()) {
    if (added.contains(key)) stored[key] = value;
  }
  if (defaults.contains("default_schema")) stored["default_schema"] = "public";
  if (defaults.contains("copy")) AddDefaults(stored.at("copy"), defaults.at("copy"));
}

// These two are optional in every version.
void AddAgent(const Definition& definition, nlohmann::json& json) {
  if (definition.agent.empty()) return;
  json["agent"] = definition.agent;
  json["agent_source"] = definition.agent_source;
}

template <typename Record>
std::string Encode(const Record& record) {
  nlohmann::json json = record;
  if constexpr (std::is_same_v<Record, Definition>) AddAgent(record, json);
  json["version"] = kVersion;
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

template <typename Record>
Record Decode(std::string_view text) {
  try {
    nlohmann::json json = nlohmann::json::parse(text);
    const int version = json.at("version");
    if (version == 1) AddDefaults(json, Record());
    if (version > kVersion) {
      throw Error(Code::kUnsupported, "a mirror's state has version {}; upgrade Tarn to read it",
                  version);
    }
    auto record = json.get<Record>();
    if constexpr (std::is_same_v<Record, Definition>) {
      record.agent = json.value("agent", "");
      record.agent_source = json.value("agent_source", "");
    }
    return record;
  } catch (const nlohmann::json::exception& error) {
    throw Error(Code::kCorrupt, "a mirror's stored state is damaged: {}", error.what());
  }
}

template std::string Encode(const Definition&);
template std::string Encode(const TableRecord&);
template std::string Encode(const FinishedRange&);
template std::string Encode(const Progress&);
template std::string Encode(const Report&);
template std::string Encode(const Tagged&);
template std::string Encode(const RunnerRequest&);
template std::string Encode(const Verification&);
template std::string Encode(const source::Bookmark&);
template Definition Decode(std::string_view);
template TableRecord Decode(std::string_view);
template FinishedRange Decode(std::string_view);
template Progress Decode(std::string_view);
template Report Decode(std::string_view);
template Tagged Decode(std::string_view);
template RunnerRequest Decode(std::string_view);
template Verification Decode(std::string_view);
template source::Bookmark Decode(std::string_view);

}  // namespace tarn::mirror
