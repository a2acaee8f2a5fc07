#include "iceberg/property_rules.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "iceberg/schema_json.h"
#include "iceberg/schema_rules.h"
#include "storage/url.h"

namespace tarn::iceberg {
namespace {

struct Choice {
  std::string_view key;
  std::string_view values;
};

constexpr std::string_view kModes = "copy-on-write, merge-on-read";
constexpr std::string_view kLevels = "serializable, snapshot";
constexpr std::string_view kDistributions = "none, hash, range";
constexpr std::string_view kFormats = "parquet, orc, avro";
constexpr std::string_view kCodecs = "zstd, snappy, gzip, lz4, lz4_raw, brotli, uncompressed";
constexpr std::string_view kBooleans = "true, false";

constexpr Choice kChoices[] = {
    {"write.delete.mode", kModes},
    {"write.update.mode", kModes},
    {"write.merge.mode", kModes},
    {"write.delete.isolation-level", kLevels},
    {"write.update.isolation-level", kLevels},
    {"write.merge.isolation-level", kLevels},
    {"write.distribution-mode", kDistributions},
    {"write.delete.distribution-mode", kDistributions},
    {"write.update.distribution-mode", kDistributions},
    {"write.merge.distribution-mode", kDistributions},
    {"write.format.default", kFormats},
    {"write.parquet.compression-codec", kCodecs},
    {"write.delete.parquet.compression-codec", kCodecs},
    {"write.delete.granularity", "file, partition"},
    {"write.metadata.compression-codec", "none, gzip"},
    {"write.metadata.delete-after-commit.enabled", kBooleans},
    {"commit.manifest-merge.enabled", kBooleans},
    {"gc.enabled", kBooleans},
    {kMaintenanceProperty, "auto, off"},
};

struct Number {
  std::string_view key;
  int64_t lowest = 0;
  int64_t highest = INT64_MAX;
};

constexpr Number kNumbers[] = {
    {"write.target-file-size-bytes", 1},
    {"write.delete.target-file-size-bytes", 1},
    {"write.parquet.row-group-size-bytes", 1, INT32_MAX},
    {"write.parquet.page-size-bytes", 1, INT32_MAX},
    {"write.parquet.compression-level", INT32_MIN, INT32_MAX},
    {"write.metadata.previous-versions-max", 0, INT32_MAX},
    {"commit.manifest.target-size-bytes", 1},
    {"commit.manifest.min-count-to-merge", 0, INT32_MAX},
    {"commit.retry.num-retries", 0, INT32_MAX},
    {"commit.retry.min-wait-ms", 0, INT32_MAX},
    {"commit.retry.max-wait-ms", 0, INT32_MAX},
    {"commit.retry.total-timeout-ms", 0, INT32_MAX},
    {"history.expire.max-snapshot-age-ms", 0},
    {"history.expire.min-snapshots-to-keep", 1, INT32_MAX},
    {"history.expire.max-ref-age-ms", 1},
};

std::optional<int64_t> ParseNumber(std::string_view text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

bool IsOneOf(std::string_view values, const std::string& value) {
  return value.find(',') == std::string::npos &&
         Format(", {},", values).find(Format(", {},", value)) != std::string::npos;
}

bool IsMetricsMode(std::string_view mode) {
  constexpr std::string_view kStart = "truncate(";
  if (!mode.starts_with(kStart) || !mode.ends_with(')')) {
    return mode == "none" || mode == "counts" || mode == "full";
  }
  const auto length = ParseNumber(mode.substr(kStart.size(), mode.size() - kStart.size() - 1));
  return length > 0 && length <= INT32_MAX;
}

// What the value should be, or nothing if it is that.
std::optional<std::string> Wanted(const std::string& key, const std::string& value) {
  const std::string lower = ToLower(value);
  if (const auto* rule = std::ranges::find(kChoices, key, &Choice::key);
      rule != std::end(kChoices) && !IsOneOf(rule->values, lower)) {
    return Format("one of {}", rule->values);
  }
  if (const auto* rule = std::ranges::find(kNumbers, key, &Number::key);
      rule != std::end(kNumbers)) {
    const std::optional<int64_t> number = ParseNumber(value);
    if (number >= rule->lowest && number <= rule->highest) return std::nullopt;
    return Format("a whole number from {} to {}", rule->lowest, rule->highest);
  }
  if ((key == "write.metadata.metrics.default" || key.starts_with(kColumnMetricsPrefix)) &&
      !IsMetricsMode(lower)) {
    return "one of none, counts, truncate(N), full";
  }
  return std::nullopt;
}

void CheckMeaning(const std::string& key, const std::string& value, const table::Schema& schema) {
  if (key == "encryption.key-id")
    throw Error(Code::kUnsupported, "Tarn does not support encryption");
  if (key == "write.data.path" || key == "write.metadata.path") storage::ParseUrl(value);
  if (key == kDeleteDelayProperty) ParseDuration(value);
  if (key == kNameMappingProperty) ParseNameMapping(value);
  if (key.starts_with(kColumnMetricsPrefix) &&
      !FieldsByFullName(schema).contains(key.substr(kColumnMetricsPrefix.size()))) {
    throw Error(Code::kInvalid, "there is no such column");
  }
}

}  // namespace

void CheckProperty(const std::string& key, const std::string& value, const table::Schema& schema) {
  if (key.empty()) throw Error(Code::kInvalid, "a property needs a name");
  if (const std::optional<std::string> wanted = Wanted(key, value)) {
    throw Error(Code::kInvalid, "the property {} cannot be '{}'; give {}", key, value, *wanted);
  }
  try {
    CheckMeaning(key, value, schema);
  } catch (const Error& error) {
    throw Error(error.code() == Code::kCorrupt ? Code::kInvalid : error.code(),
                "the property {} cannot be set: {}", key, error.what());
  }
}

}  // namespace tarn::iceberg
