#include "sql/queues/definitions.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "files/glob.h"
#include "sql/text.h"
#include "storage/url.h"

namespace tarn::sql {
namespace {

template <typename Decode, typename Wanted>
auto Select(const state::DefinitionMap& all, const char* kind, const Decode& decode,
            const Wanted& wanted) {
  std::map<TableName, decltype(decode({}))> found;
  for (const auto& [key, definition] : all) {
    try {
      if (key.kind != kind) continue;
      if (auto value = decode(definition); wanted(value))
        found.emplace(TableName{key.space, key.name}, std::move(value));
    } catch (const Error& error) {
      if (error.code() != Code::kCorrupt && error.code() != Code::kUnsupported) throw;
    }
  }
  return found;
}

std::string AsPrefix(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of('/'), text.size()));
  return text.empty() ? "" : storage::AsFolder(std::string(text));
}

// A local prefix is a folder beside the queue's own, since there is no bucket for it to start from.
queue::Move ToLocalMove(const queue::Plan& plan) {
  const std::string& base = plan.source.spellings.front().base;
  if (plan.options.move_prefix.empty() ||
      !(plan.options.move_uri + plan.options.move_container).empty()) {
    throw Error(Code::kInvalid,
                "a FileQueue moves files to after_processing_move_prefix; give only that");
  }
  const std::filesystem::path folder =
      std::filesystem::path(files::PathOf(base)) / ".." / plan.options.move_prefix;
  return {plan.source.store, storage::AsFolder("file://" + folder.lexically_normal().native()),
          base.size()};
}

queue::Move ToMove(StatementTables& tables, const queue::Plan& plan, Link link) {
  if (link.engine == "file") return ToLocalMove(plan);
  const queue::Options& options = plan.options;
  const std::string& base = plan.source.spellings.front().base;
  const size_t key = base.find('/', base.find("://") + 3) + 1;
  queue::Move move{plan.source.store, base.substr(0, key), key};
  const bool azure = link.engine == "azureblobstorage";
  if (!(azure ? options.move_uri : options.move_container).empty()) {
    throw Error(Code::kInvalid,
                "after_processing_move_uri is for S3Queue, and after_processing_move_container for "
                "AzureQueue");
  }
  if (!options.move_container.empty()) move.folder = Format("az://{}/", options.move_container);
  if (!options.move_uri.empty()) {
    if (options.move_uri.find_first_of("@?") != std::string::npos ||
        files::Glob::FindStart(options.move_uri)) {
      throw Error(Code::kInvalid,
                  "after_processing_move_uri is a plain URL of a bucket or a folder, with no keys");
    }
    link.address.values["url"] = storage::AsFolder(options.move_uri);
    link.address.values["filename"] = "*";
    const files::Spec other = tables.PlaceOf(link).ToRead();
    move.store = other.store;
    move.folder = other.spellings.front().base;
  }
  move.folder += AsPrefix(options.move_prefix);
  return move;
}

}  // namespace

std::map<TableName, Link> ListQueues(const state::DefinitionMap& all) {
  return Select(all, kLinkKind, DecodeLink,
                [](const Link& link) { return !link.queue_id.empty(); });
}

std::map<TableName, StoredView> ListFeeds(const state::DefinitionMap& all) {
  return Select(all, kViewKind, DecodeView,
                [](const StoredView& view) { return view.feed.has_value(); });
}

std::optional<Feed> FindFeed(const state::DefinitionMap& all, const Object& object) {
  const auto found = all.find(object.key());
  if (found == all.end()) return std::nullopt;
  const auto feeds = ListFeeds({*found});
  return feeds.empty() ? std::nullopt : feeds.begin()->second.feed;
}

std::optional<Link> FindQueue(Transaction& transaction, const Object& object) {
  const auto found = transaction.definitions().find(object.key());
  if (found == transaction.definitions().end() || ListQueues({*found}).empty()) return std::nullopt;
  return transaction.FileTable(object, /*unseal=*/true);
}

queue::Plan ToPlan(StatementTables& tables, const TableName& name, const Link& link) {
  using After = queue::Options::After;
  queue::Plan plan{.label = iceberg::ToString(name),
                   .options = queue::ParseOptions(link.queue_settings),
                   .source = tables.PlaceOf(link).ToRead()};
  if (plan.options.after == After::kTag && link.engine == "file") {
    throw Error(Code::kUnsupported,
                "local files have no tags; set after_processing to keep, delete or move");
  }
  if (plan.options.after != After::kMove) return plan;
  plan.move = ToMove(tables, plan, link);
  if (plan.source.spellings.front().base.starts_with(plan.move.folder)) {
    throw Error(Code::kInvalid, "the queue's files are in {} already; move them somewhere else",
                plan.move.folder);
  }
  return plan;
}

std::string InsertStatement(const TableName& target, const std::string& query) {
  return Format("INSERT INTO {} BY NAME SELECT * FROM (\n{}\n)", FullName(target), query);
}

std::string FileColumn(const queue::Plan& plan, const std::vector<std::string>& columns,
                       bool other_queue) {
  if (std::ranges::count(columns, "_path", ToLower) > 0) return "_path";
  const std::string& pattern = plan.source.spellings.front().pattern;
  const bool one_folder = !other_queue && pattern.find('/') == std::string::npos &&
                          pattern.find("**") == std::string::npos;
  if (one_folder && std::ranges::count(columns, "_file", ToLower) > 0) return "_file";
  throw Error(Code::kInvalid,
              "on_overwrite = 'replace' must find a file's rows, so each view of {} must select {}",
              plan.label,
              one_folder ? "_file or _path" : "_path, as the table's files lie in several folders");
}

bool HasOtherQueue(const state::DefinitionMap& all, const Feed& feed) {
  return std::ranges::any_of(ListFeeds(all), [&](const auto& view) {
    return view.second.feed->target == feed.target && view.second.feed->queue != feed.queue;
  });
}

}  // namespace tarn::sql
