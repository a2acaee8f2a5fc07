#include "hudi/config.h"

#include <arrow/result.h>
#include <arrow/util/utf8.h>

#include <algorithm>
#include <charconv>
#include <ranges>

#include "base/error.h"
#include "base/text.h"

namespace tarn::hudi {
namespace {

using Properties = std::map<std::string, std::string>;

// Reads `prefix` and four hexadecimal digits, if they come next.
bool ReadCodeUnit(std::string_view& text, std::string_view prefix, std::u16string& units) {
  if (!text.starts_with(prefix) || text.size() < prefix.size() + 4) return false;
  const std::string_view digits = text.substr(prefix.size(), 4);
  uint16_t unit = 0;
  if (std::from_chars(digits.begin(), digits.end(), unit, 16).ptr != digits.end()) return false;
  units += static_cast<char16_t>(unit);
  text.remove_prefix(prefix.size() + 4);
  return true;
}

// Reads the character after a backslash.
void Unescape(std::string_view& text, std::string& out) {
  if (std::u16string units; ReadCodeUnit(text, "u", units)) {
    if (units[0] >= 0xD800 && units[0] < 0xDC00) ReadCodeUnit(text, "\\u", units);
    out += arrow::util::UTF16StringToUTF8(units).ValueOr("?");
    return;
  }
  const char c = text.front();
  text.remove_prefix(1);
  if (c == '\n' || c == '\r') {
    text.remove_prefix(std::min(text.find_first_not_of("\n \t"), text.size()));
  } else {
    out += c == 'n' ? '\n' : c == 't' ? '\t' : c == 'r' ? '\r' : c;
  }
}

std::string ReadUntil(std::string_view& text, std::string_view ends) {
  std::string read;
  while (!text.empty() && ends.find(text.front()) == std::string_view::npos) {
    const char c = text.front();
    text.remove_prefix(1);
    if (c == '\\' && !text.empty()) {
      Unescape(text, read);
    } else {
      read += c;
    }
  }
  return read;
}

std::string Get(const Properties& all, const std::string& key, const std::string& fallback = "") {
  const auto found = all.find("hoodie." + key);
  return found == all.end() || found->second.empty() ? fallback : found->second;
}

std::vector<std::string> Names(const std::string& list) {
  std::vector<std::string> names;
  for (const auto item : std::views::split(list, ',')) {
    const std::string_view name(item.begin(), item.end());
    names.emplace_back(Trim(name.substr(0, name.find(':'))));  // A kind of key may follow.
  }
  return names;
}

// The first of `known` is what an absent property means.
std::string Require(const Properties& all, const std::string& key,
                    std::initializer_list<std::string_view> known) {
  std::string value = Get(all, key, std::string(*known.begin()));
  if (std::ranges::count(known, std::string_view(value)) > 0) return value;
  throw Error(Code::kUnsupported, "it has hoodie.{} = {}, which Tarn does not support", key, value);
}

bool OrdersByEvent(const Properties& all) {
  Require(all, "table.partial.update.mode", {"NONE"});
  for (const auto& [key, value] : all) {
    if (!key.starts_with("hoodie.record.merge.property.")) continue;
    throw Error(Code::kUnsupported, "it has {}, which Tarn does not support", key);
  }
  const std::string mode =
      Require(all, "record.merge.mode", {"", "EVENT_TIME_ORDERING", "COMMIT_TIME_ORDERING"});
  if (!mode.empty()) return mode == "EVENT_TIME_ORDERING";
  Require(all, "compaction.record.merger.strategy", {"eeb8d96f-b1e4-49fd-bbf8-28ac514178e5"});
  return !Require(all, "compaction.payload.class",
                  {"org.apache.hudi.common.model.OverwriteWithLatestAvroPayload",
                   "org.apache.hudi.common.model.DefaultHoodieRecordPayload",
                   "org.apache.hudi.common.model.EventTimeAvroPayload"})
              .ends_with("OverwriteWithLatestAvroPayload");
}

}  // namespace

Properties ParseProperties(std::string_view text) {
  const auto skip = [&](std::string_view these) {
    text.remove_prefix(std::min(text.find_first_not_of(these), text.size()));
  };
  Properties properties;
  for (skip(" \t\r\n"); !text.empty(); skip(" \t\r\n")) {
    if (text.front() == '#' || text.front() == '!') {
      text.remove_prefix(std::min(text.find('\n'), text.size()));
      continue;
    }
    const std::string key = ReadUntil(text, "=: \t\r\n");
    skip(" \t");
    if (text.starts_with('=') || text.starts_with(':')) text.remove_prefix(1);
    skip(" \t");
    properties[key] = ReadUntil(text, "\r\n");
  }
  return properties;
}

Config ParseConfig(std::string_view text) {
  const Properties all = ParseProperties(text);
  if (Get(all, "table.name").empty()) throw Error(Code::kCorrupt, "it has no hoodie.table.name");
  const std::string version = Get(all, "table.version", "0");
  if (version != "6" && version != "8" && version != "9") {
    throw Error(Code::kUnsupported, "it has table version {}, and Tarn reads 6, 8 and 9", version);
  }
  Require(all, "table.format", {"native"});
  Require(all, "table.base.file.format", {"PARQUET"});
  Require(all, "table.multiple.base.file.formats.enable", {"false"});
  Require(all, "bootstrap.base.path", {""});
  const auto flag = [&](const std::string& key, const char* fallback = "") {
    return ToLower(Get(all, key, fallback)) == "true";
  };
  const std::string keys =
      ToLower(Get(all, "table.keygenerator.type", Get(all, "table.keygenerator.class")));
  const auto is_of = [&](std::string_view kind) {
    return keys.starts_with(kind) || keys.starts_with(Format("org.apache.hudi.keygen.{}", kind));
  };
  Config config{.version = std::stoi(version),
                .merge_on_read = Require(all, "table.type", {"COPY_ON_WRITE", "MERGE_ON_READ"}) ==
                                 "MERGE_ON_READ",
                .timeline_folder = ".hoodie/",
                .create_schema = Get(all, "table.create.schema"),
                .has_meta_columns = flag("populate.meta.fields", "true"),
                .key = Names(Get(all, "table.recordkey.fields")),
                .partition_fields = Names(Get(all, "table.partition.fields")),
                .plain_partitions = (is_of("simple") || is_of("complex")) &&
                                    !flag("datasource.write.slash.separated.date.partitioning"),
                .hive_style = flag("datasource.write.hive_style_partitioning"),
                .url_encoded = flag("datasource.write.partitionpath.urlencode"),
                .drops_partition_columns = flag("datasource.write.drop.partition.columns")};
  if (Get(all, "timeline.layout.version", version == "6" ? "1" : "2") == "2") {
    config.timeline_folder += Get(all, "timeline.path", "timeline") + '/';
  }
  if (config.merge_on_read && OrdersByEvent(all)) {
    config.ordering = Names(Get(all, "table.ordering.fields", Get(all, "table.precombine.field")));
  }
  return config;
}

}  // namespace tarn::hudi
