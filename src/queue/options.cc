#include "queue/options.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace tarn::queue {
namespace {

constexpr int64_t kDayMs = 24 * 3'600'000;

// Takes settings out as it reads them, so that the unknown ones remain.
class Settings {
 public:
  explicit Settings(std::map<std::string, std::string> values) : values_(std::move(values)) {}

  std::string Text(const char* name) {
    const auto entry = values_.extract(name);
    return entry ? entry.mapped() : "";
  }

  void Number(const char* name, int64_t least, int64_t most, int64_t& into) {
    if (!values_.contains(name)) return;
    const std::string text = Text(name);
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), into);
    if (error == std::errc() && end == text.data() + text.size() && into >= least && into <= most)
      return;
    throw Error(Code::kInvalid, "{} is '{}'; set it to a whole number from {} to {}", name, text,
                least, most);
  }

  // As in ClickHouse, 0 asks for the default.
  void Limit(const char* name, int64_t most, int64_t& into) {
    int64_t given = 0;
    Number(name, 0, most, given);
    if (given > 0) into = given;
  }

  void Milliseconds(const char* name, int64_t least, Duration& into) {
    int64_t count = std::chrono::floor<std::chrono::milliseconds>(into).count();
    Number(name, least, 30 * kDayMs, count);
    into = std::chrono::milliseconds(count);
  }

  // The place of the value among `choices`, of which the first is the default.
  size_t Choice(const char* name, const std::vector<std::string>& choices) {
    if (!values_.contains(name)) return 0;
    const std::string text = Text(name);
    const auto found = std::ranges::find(choices, ToLower(text));
    if (found != choices.end()) return static_cast<size_t>(found - choices.begin());
    std::string all;
    for (const std::string& choice : choices) all += (all.empty() ? "" : ", ") + choice;
    throw Error(Code::kInvalid, "{} is '{}'; set it to one of: {}", name, text, all);
  }

  void RefuseRest() const {
    if (values_.empty()) return;
    throw Error(Code::kUnsupported, "a queue has no setting {}; remove it", values_.begin()->first);
  }

 private:
  std::map<std::string, std::string> values_;
};

void CheckTogether(const Options& options) {
  const auto require = [](bool holds, const char* rule) {
    if (!holds) throw Error(Code::kInvalid, "{}", rule);
  };
  require(
      !options.ordered || options.on_overwrite == Options::Overwrite::kIgnore,
      "an ordered queue never looks at old files again, so on_overwrite needs mode = 'unordered'");
  require(
      options.ordered || (options.lookback == Duration() && options.last_processed_path.empty()),
      "ordered_lookback_ms and last_processed_path need mode = 'ordered'");
  require(options.after != Options::After::kMove ||
              !(options.move_prefix + options.move_uri + options.move_container).empty(),
          "after_processing = 'move' needs after_processing_move_prefix");
  require(options.after != Options::After::kTag || !options.tag_key.empty(),
          "after_processing = 'tag' needs after_processing_tag_key, and a tag_value");
}

}  // namespace

std::string PlainName(const std::string& setting) {
  constexpr std::string_view kPrefix = "s3queue_";
  return setting.starts_with(kPrefix) ? setting.substr(kPrefix.size()) : setting;
}

bool IsNeedless(const std::string& plain_name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"keeper_path", "tracked_files_limit", "buckets", "cleanup_interval_min_ms",
       "cleanup_interval_max_ms", "enable_logging_to_s3queue_log", "enable_logging_to_queue_log",
       "parallel_inserts", "use_persistent_processing_nodes",
       "persistent_processing_node_ttl_seconds", "enable_hash_ring_filtering",
       "list_objects_batch_size", "tracked_file_ttl_sec", "after_processing_retries",
       "max_processed_rows_before_commit", "max_processing_time_sec_before_commit"});
  return std::ranges::count(kNames, plain_name) > 0 ||
         plain_name.starts_with("min_insert_block_size_");
}

Options ParseOptions(const std::map<std::string, std::string>& settings) {
  Settings given(settings);
  Options options;
  options.ordered = given.Choice("mode", {"unordered", "ordered"}) == 1;
  given.Milliseconds("ordered_lookback_ms", 0, options.lookback);
  options.last_processed_path = given.Text("last_processed_path");
  options.on_overwrite = static_cast<Options::Overwrite>(
      given.Choice("on_overwrite", {"ignore", "append", "replace"}));
  given.Number("loading_retries", 0, 1'000, options.retries);
  given.Limit("processing_threads_num", 256, options.files_at_once);
  given.Limit("max_processed_files_before_commit", 100'000, options.batch_files);
  given.Limit("max_processed_bytes_before_commit", INT64_MAX, options.batch_bytes);
  given.Milliseconds("polling_min_timeout_ms", 1, options.min_poll);
  given.Milliseconds("polling_max_timeout_ms", 1, options.max_poll);
  given.Milliseconds("polling_backoff_ms", 0, options.poll_step);
  if (!settings.contains("polling_min_timeout_ms"))
    options.min_poll = std::min(options.min_poll, options.max_poll);
  options.max_poll = std::max(options.max_poll, options.min_poll);
  options.after = static_cast<Options::After>(
      given.Choice("after_processing", {"keep", "delete", "move", "tag"}));
  options.move_prefix = given.Text("after_processing_move_prefix");
  options.move_uri = given.Text("after_processing_move_uri");
  options.move_container = given.Text("after_processing_move_container");
  options.tag_key = given.Text("after_processing_tag_key");
  options.tag_value = given.Text("after_processing_tag_value");
  given.RefuseRest();
  CheckTogether(options);
  return options;
}

}  // namespace tarn::queue
