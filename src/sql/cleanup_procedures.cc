#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "dialect/commands.h"
#include "dialect/tokenizer.h"
#include "maintenance/maintain.h"
#include "sql/procedures.h"
#include "sql/subject.h"
#include "sql/text.h"
#include "storage/location.h"

namespace tarn::sql {
namespace {

constexpr const char* kExpireSnapshots = "expire_snapshots";
constexpr const char* kRemoveOrphanFiles = "remove_orphan_files";
constexpr size_t kMaxStreamedRows = 20'000;
constexpr size_t kMaxNamedFiles = 5;

std::optional<Instant> OlderThan(const Arguments& arguments) {
  const auto micros = arguments.Find<int64_t>("older_than");
  return micros ? std::optional(Instant(Duration(*micros))) : std::nullopt;
}

size_t ConcurrentDeletes(const Arguments& arguments) {
  const auto count = arguments.Find<int64_t>("max_concurrent_deletes");
  if (count && *count < 1) throw Error(Code::kInvalid, "max_concurrent_deletes must be at least 1");
  return static_cast<size_t>(count.value_or(0));
}

Rows ExpireSnapshots(Context& context, const Arguments& arguments) {
  maintenance::ExpiryOptions options{
      .older_than = OlderThan(arguments),
      .retain_last = arguments.Find<int64_t>("retain_last"),
      .clean_expired_metadata = arguments.Find<bool>("clean_expired_metadata").value_or(false),
      .max_concurrent_deletes = ConcurrentDeletes(arguments),
      .dry_run = arguments.dry_run,
      .stop = context.stop()};
  for (const std::string& text : arguments.List("snapshot_ids")) {
    const std::optional<int64_t> id = ParseInteger(text);
    if (!id) throw Error(Code::kInvalid, "snapshot_ids holds '{}'; give snapshots' ids", text);
    options.snapshot_ids.push_back(iceberg::SnapshotId{*id});
  }
  const maintenance::Work work = StartWork(context, arguments, kExpireSnapshots);
  const TableName& table = work.table;
  maintenance::ExpiryResult result;
  maintenance::Logged(work, kExpireSnapshots, [&] {
    result = maintenance::ExpireSnapshots(work.lake, table, options);
    return maintenance::TallyOf(result);
  });
  if (result.pinned_snapshots > 0) {
    log::Notice(Format("running queries read {} of the old snapshots of {}, so those are kept",
                       result.pinned_snapshots, iceberg::ToString(table)));
  }
  return {MakeRow({result.data_files, result.position_delete_files, result.equality_delete_files,
                   result.manifests, result.manifest_lists, result.statistics_files})};
}

maintenance::PrefixMismatch MismatchMode(const Arguments& arguments) {
  const std::string mode = arguments.Find<std::string>("prefix_mismatch_mode").value_or("error");
  if (ToLower(mode) == "error") return maintenance::PrefixMismatch::kError;
  if (ToLower(mode) == "ignore") return maintenance::PrefixMismatch::kIgnore;
  if (ToLower(mode) == "delete") return maintenance::PrefixMismatch::kDelete;
  throw Error(Code::kInvalid, "prefix_mismatch_mode cannot be '{}'; give ERROR, IGNORE or DELETE",
              mode);
}

std::vector<storage::ObjectInfo> ReadFileList(Context& context, const std::string& view) {
  std::vector<std::string> parts = dialect::ParseName(view);
  std::ranges::transform(parts, parts.begin(), dialect::QuoteName);
  table::Literal text;
  try {
    text = context.Evaluate(
        Format("(SELECT to_json(list(struct_pack(url := CAST(file_path AS VARCHAR), "
               "us := epoch_us(CAST(last_modified AS TIMESTAMPTZ))))) FROM {} "
               "WHERE file_path IS NOT NULL AND isfinite(CAST(last_modified AS TIMESTAMPTZ)))",
               Join(parts, ".")),
        {.kind = table::TypeKind::kString});
  } catch (const Error& error) {
    throw Error(error.code(), "cannot read file_path and last_modified from {}: {}", view,
                error.what());
  }
  std::vector<storage::ObjectInfo> files;
  if (table::IsNull(text)) return files;
  for (const nlohmann::json& file : nlohmann::json::parse(std::get<std::string>(text))) {
    files.push_back({.url = file.at("url").get<std::string>(),
                     .modified = Instant(Duration(file.at("us").get<int64_t>()))});
  }
  return files;
}

void ReportForeign(const TableName& table, const std::vector<storage::ObjectInfo>& files) {
  if (files.empty()) return;
  std::vector<std::string> first;
  for (size_t i = 0; i < std::min(files.size(), kMaxNamedFiles); ++i) first.push_back(files[i].url);
  log::Notice(
      Format("the folder of {} holds {} that no table would write, such as {}; such files are kept "
             "unless include_foreign => true",
             iceberg::ToString(table),
             files.size() == 1 ? "1 file" : Format("{} files", files.size()), Join(first, ", ")));
}

Rows RemoveOrphanFiles(Context& context, const Arguments& arguments) {
  maintenance::OrphanOptions options{
      .older_than = OlderThan(arguments),
      .force = arguments.Find<bool>("force").value_or(false),
      .include_foreign = arguments.Find<bool>("include_foreign").value_or(false),
      .equal_schemes = arguments.Map("equal_schemes"),
      .equal_authorities = arguments.Map("equal_authorities"),
      .prefix_mismatch = MismatchMode(arguments),
      .max_concurrent_deletes = ConcurrentDeletes(arguments),
      .dry_run = arguments.dry_run,
      .stop = context.stop()};
  if (const auto location = arguments.Find<std::string>("location")) {
    options.location = storage::NormalizeLocation(*location);
  }
  if (const auto view = arguments.Find<std::string>("file_list_view")) {
    options.listing = ReadFileList(context, *view);
  }
  const maintenance::Work work = StartWork(context, arguments, kRemoveOrphanFiles);
  const TableName& table = work.table;
  maintenance::OrphanResult result;
  maintenance::Logged(work, kRemoveOrphanFiles, [&] {
    result = maintenance::RemoveOrphanFiles(work.lake, table, options);
    return maintenance::TallyOf(result);
  });
  if (!result.caution.empty()) log::Notice(result.caution);
  ReportForeign(table, result.foreign);
  if (arguments.Find<bool>("stream_results").value_or(false)) {
    result.removed.resize(std::min(result.removed.size(), kMaxStreamedRows));
  }
  Rows rows;
  for (const storage::ObjectInfo& file : result.removed) rows.push_back(MakeRow({file.url}));
  return rows;
}

}  // namespace

std::vector<Procedure> CleanupProcedures() {
  using enum table::TypeKind;
  const Parameter table{"table"};
  const Parameter older_than{"older_than", kTimestampTz, false};
  const Parameter deletes{"max_concurrent_deletes", kInt, false};
  const auto flag = [](std::string_view name) { return Parameter{name, kBoolean, false}; };
  return {
      {kExpireSnapshots,
       {table,
        older_than,
        {"retain_last", kInt, false},
        deletes,
        flag("stream_results"),
        {"snapshot_ids", kList, false},
        flag("clean_expired_metadata")},
       {{"deleted_data_files_count", kLong},
        {"deleted_position_delete_files_count", kLong},
        {"deleted_equality_delete_files_count", kLong},
        {"deleted_manifest_files_count", kLong},
        {"deleted_manifest_lists_count", kLong},
        {"deleted_statistics_files_count", kLong}},
       ExpireSnapshots},
      {kRemoveOrphanFiles,
       {table,
        older_than,
        {"location", kString, false},
        flag("dry_run"),
        deletes,
        {"file_list_view", kString, false},
        {"equal_schemes", kMap, false},
        {"equal_authorities", kMap, false},
        {"prefix_mismatch_mode", kString, false},
        flag("prefix_listing"),
        flag("stream_results"),
        flag("force"),
        flag("include_foreign")},
       {{"orphan_file_location", kString}},
       RemoveOrphanFiles},
  };
}

}  // namespace tarn::sql
