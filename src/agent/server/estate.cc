#include "agent/server/estate.h"

#include <algorithm>
#include <utility>

#include "auth/urls.h"
#include "base/error.h"
#include "base/text.h"
#include "iceberg/confinement.h"
#include "iceberg/paths.h"
#include "maintenance/files.h"
#include "mirror/records.h"
#include "mirror/stored_mirror.h"
#include "rest/names.h"
#include "rest/places.h"
#include "sql/stored.h"

namespace tarn::agent {
namespace {

using iceberg::TableName;

source::Patterns InLowerCase(mirror::Definition definition) {
  for (std::string& pattern : definition.tables) pattern = ToLower(pattern);
  for (source::Rule& rule : definition.rules) rule.pattern = ToLower(rule.pattern);
  return source::Patterns(definition.tables, ToLower(definition.default_schema), definition.rules);
}

}  // namespace

Estate::Estate(const catalog::Lake& lake, std::string mirror, std::stop_token stop)
    : lake_(lake), mirror_(std::move(mirror)), stop_(std::move(stop)) {}

std::shared_ptr<const Estate::Terms> Estate::ReadTerms() {
  std::string stored = mirror::LoadJob(lake_, mirror_).definition;
  const std::scoped_lock lock(mutex_);
  if (terms_ && terms_->stored == stored) return terms_;
  const auto definition = mirror::Decode<mirror::Definition>(stored);
  return terms_ = std::make_shared<Terms>(
             std::move(stored), definition, mirror::Options::Parse(definition.options),
             source::Patterns(definition.tables, definition.default_schema, definition.rules),
             InLowerCase(definition));
}

bool Estate::Owns(const iceberg::Metadata& table) const {
  return table.Property(mirror::kOwnerProperty) == mirror_;
}

bool Estate::IsChosen(const Terms& terms, const TableName& name) {
  const mirror::Options& options = terms.options;
  if (options.database.empty()) {
    return name.space.starts_with(options.namespace_prefix) &&
           terms.chosen.Match(name.space.substr(options.namespace_prefix.size()), name.name);
  }
  // Some catalogs keep every name in lower case.
  const std::string start = ToLower(options.database + '.' + options.namespace_prefix);
  if (!ToLower(name.space).starts_with(start)) return false;
  const std::string schema = name.space.substr(start.size());
  return terms.chosen.Match(schema, name.name) ||
         terms.chosen_in_lower_case.Match(schema, name.name);
}

void Estate::NeedChosen(const TableName& name) {
  if (IsChosen(*ReadTerms(), name)) return;
  throw Error(Code::kDenied, "{} is not among the tables of mirror {}", iceberg::ToString(name),
              mirror_);
}

void Estate::NeedUsable(const TableName& name) {
  NeedChosen(name);
  const auto refuse = [&](std::string_view why) {
    throw Error(Code::kDenied, "the name {} is {}; give this mirror a namespace_prefix",
                iceberg::ToString(name), why);
  };
  if (name.space.empty() || name.name.empty()) refuse("incomplete");
  if (rest::IsReservedSpace(name.space)) refuse("reserved");
  if (ReadTerms()->options.database.empty() && !rest::IsOwnSpace(lake_, name.space)) {
    refuse("in another catalog");
  }
  for (const auto& [key, definition] : lake_.state.definitions().Read()) {
    if ((key.kind == sql::kViewKind || key.kind == sql::kLinkKind) &&
        ToLower(key.space) == ToLower(name.space) && ToLower(key.name) == ToLower(name.name)) {
      refuse("that of a " + key.kind);
    }
  }
}

void Estate::NeedOwn(const TableName& name, const iceberg::Metadata* table) {
  NeedChosen(name);
  if (table != nullptr && Owns(*table)) return;
  throw Error(Code::kDenied, "mirror {} does not write {}", mirror_, iceberg::ToString(name));
}

iceberg::MetadataPtr Estate::Observe(const TableName& name, iceberg::MetadataPtr table) {
  bool own = table && Owns(*table);
  // The mirror has taken over a table that an earlier one of its name wrote.
  if (own && !table->Property(iceberg::kConfinedProperty)) {
    if (IsChosen(*ReadTerms(), name) &&
        rest::Confine(lake_, "the agent of mirror " + mirror_, name, *table, stop_)) {
      table = lake_.catalog.Load(name);
    }
    own = table && Owns(*table) && table->Property(iceberg::kConfinedProperty);
  }
  const std::scoped_lock lock(mutex_);
  const std::string uuid = own ? maintenance::UpkeepKey(*table) : "";
  const auto known = uuids_.find(name);
  if ((known != uuids_.end()) != own) listed_under_ = nullptr;
  if (known != uuids_.end() && known->second != uuid) {
    uuids_.erase(known);
    std::erase_if(folders_, [&](const auto& entry) {
      return entry.second.table == name && !entry.second.reserved;
    });
  }
  if (!own) return table;
  uuids_[name] = uuid;
  for (const std::string& folder : iceberg::FoldersOf(*table)) {
    folders_[std::string(iceberg::TrimSlashes(folder))] = {name};
  }
  return table;
}

void Estate::Reserve(const TableName& name, const std::string& folder) {
  const std::scoped_lock lock(mutex_);
  folders_[folder] = {name, true};
}

bool Estate::IsReserved(const TableName& name, const std::string& folder) {
  const std::scoped_lock lock(mutex_);
  const auto found = folders_.find(folder);
  return found != folders_.end() && found->second.reserved && found->second.table == name;
}

std::optional<std::pair<std::string, Estate::Folder>> Estate::FindFolder(const std::string& url) {
  const std::scoped_lock lock(mutex_);
  for (size_t slash = url.find('/'); slash != std::string::npos; slash = url.find('/', slash + 1)) {
    const auto found = folders_.find(std::string_view(url).substr(0, slash));
    if (found != folders_.end()) return *found;
  }
  return std::nullopt;
}

std::string Estate::FolderOf(const std::string& url) {
  const auto found = FindFolder(url);
  if (!found || !auth::IsWithin(url, found->first)) {
    throw Error(Code::kDenied, "{} is in no folder of the tables of mirror {}", url, mirror_);
  }
  NeedChosen(found->second.table);
  return found->first;
}

bool Estate::HasUuid(const std::string& uuid) {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(uuids_, [&](const auto& entry) { return entry.second == uuid; });
}

size_t Estate::CountTables() {
  const std::scoped_lock lock(mutex_);
  return uuids_.size();
}

std::vector<TableName> Estate::Tables() {
  const std::shared_ptr<const Terms> terms = ReadTerms();
  const std::scoped_lock lock(mutex_);
  if (std::exchange(listed_under_, terms) == terms) return listed_;
  listed_.clear();
  for (const auto& [name, uuid] : uuids_) {
    if (IsChosen(*terms, name)) listed_.push_back(name);
  }
  return listed_;
}

}  // namespace tarn::agent
