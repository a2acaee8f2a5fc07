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

template <>
struct adl_serializer<std::optional<tarn::Instant>> {
  static void to_json(json& out, const std::optional<tarn::Instant>& time) {
    out = time ? json(*time) : json();
  }
  static void from_json(const json& in, std::optional<tarn::Instant>& time) {
    if (!in.is_null()) time = in.get<tarn::Instant>();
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

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Bookmark, log, position)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Range, spec, bytes)

}  // namespace tarn::source

namespace tarn::mirror {

constexpr int kVersion = 1;

NLOHMANN_JSON_SERIALIZE_ENUM(Phase, {{Phase::kWaiting, "waiting"},
                                     {Phase::kCopying, "copying"},
                                     {Phase::kStreaming, "streaming"},
                                     {Phase::kFailed, "failed"},
                                     {Phase::kDropped, "dropped"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Definition, source, log_name, tables, warehouse, options)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Copy, id, location, data_folder, schema, from, spool_bytes,
                                   resumable, planned, planned_at, ranges, offered)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableRecord, phase, schema_name, table_name, reason,
                                   failed_under, fingerprint, shape, shown, committed, rows, copy)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FinishedRange, snapshot, files)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Progress, copy_id, position, snapshot_id, rows)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ResyncRequest, table)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableStatus, name, state, rows, progress, error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tagged, time)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Status, state, position, retained_log_bytes,
                                                changes, table_commits, last_commit_us, started,
                                                updated, error, tables)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Report, status, level_at, behind_since)

template <typename Record>
std::string Encode(const Record& record) {
  nlohmann::json json = record;
  json["version"] = kVersion;
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

template <typename Record>
Record Decode(std::string_view text) {
  try {
    const nlohmann::json json = nlohmann::json::parse(text);
    if (const int version = json.at("version"); version > kVersion) {
      throw Error(Code::kUnsupported, "a mirror's state has version {}; upgrade Tarn to read it",
                  version);
    }
    return json.get<Record>();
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
template std::string Encode(const ResyncRequest&);
template std::string Encode(const source::Bookmark&);
template Definition Decode(std::string_view);
template TableRecord Decode(std::string_view);
template FinishedRange Decode(std::string_view);
template Progress Decode(std::string_view);
template Report Decode(std::string_view);
template Tagged Decode(std::string_view);
template ResyncRequest Decode(std::string_view);
template source::Bookmark Decode(std::string_view);

}  // namespace tarn::mirror
