#include "sql/settings.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "sql/text.h"

namespace tarn::sql {
namespace {

struct Option {
  std::string_view name;
  const char* initial;
  void (*set)(Settings& settings, const std::string& name, const std::string& value);
};

// As in ClickHouse, 0 stands for none.
std::optional<int64_t> NonZero(const std::string& name, const std::string& value) {
  const std::optional<int64_t> number = ParseInteger(value);
  if (!number) throw Error(Code::kInvalid, "{} is '{}'; set it to a whole number", name, value);
  return number == 0 ? std::nullopt : number;
}

bool IsDynamic(const std::string& value) {
  if (const std::string mode = ToLower(value); mode == "dynamic" || mode == "static") {
    return mode == "dynamic";
  }
  throw Error(Code::kInvalid, "partitionOverwriteMode is '{}'; set it to static or dynamic", value);
}

using Text = const std::string&;
constexpr auto kOptions = std::to_array<Option>({
    {"iceberg_snapshot_id", "0",
     [](Settings& to, Text name, Text value) { to.snapshot_id = NonZero(name, value); }},
    {"iceberg_timestamp_ms", "0",
     [](Settings& to, Text name, Text value) { to.timestamp_ms = NonZero(name, value); }},
    {"iceberg_format_version", "0",
     [](Settings& to, Text name, Text value) { to.format_version = NonZero(name, value); }},
    {"iceberg_metadata_file_path", "",
     [](Settings& to, Text /*name*/, Text value) { to.metadata_file = value; }},
    {"use_iceberg_metadata_files_cache", "true",
     [](Settings& to, Text name, Text value) { to.cache_metadata = ParseFlag(name, value); }},
    {"spark.sql.sources.partitionoverwritemode", "static",
     [](Settings& to, Text /*name*/, Text value) { to.dynamic_overwrite = IsDynamic(value); }},
});

const Option* FindOption(const std::string& name) {
  const auto* found = std::ranges::find(kOptions, name, &Option::name);
  return found == kOptions.end() ? nullptr : found;
}

// Empty unless `name` is another engine's word for a setting of DuckDB's.
std::string EngineName(const std::string& name) {
  if (name == "spark.sql.session.timezone" || name == "session_timezone") return "timezone";
  return name == "max_threads" ? "threads" : "";
}

// None of these can change a result.
bool IsNeedless(const std::string& name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"allow_insert_into_iceberg", "use_iceberg_partition_pruning", "index_granularity",
       "write_full_path_in_iceberg_metadata", "spark.sql.shuffle.partitions"});
  return name.starts_with("allow_experimental_") || std::ranges::count(kNames, name) > 0;
}

}  // namespace

bool IsOwnSetting(const std::string& name) {
  return FindOption(name) != nullptr || !EngineName(name).empty() || IsNeedless(name) ||
         name.starts_with("spark.") || name.starts_with("iceberg_");
}

std::optional<EngineSetting> Set(Settings& settings, const std::string& name,
                                 const std::optional<std::string>& value) {
  if (!IsOwnSetting(name)) return EngineSetting{name, value};
  if (const std::string other = EngineName(name); !other.empty()) {
    const bool automatic = value == "" || (other == "threads" && (value == "0" || value == "auto"));
    if (value && !automatic) return EngineSetting{other, value};
    return other == "timezone" ? EngineSetting{other, "UTC"} : EngineSetting{other};
  }
  if (const Option* option = FindOption(name)) {
    option->set(settings, name, value.value_or(option->initial));
  } else if (IsNeedless(name)) {
    log::Notice(Format("Tarn has no need of the setting {}, and ignores it", name));
  } else {
    throw Error(Code::kUnsupported, "Tarn has no setting {}; remove it", name);
  }
  return std::nullopt;
}

}  // namespace tarn::sql
