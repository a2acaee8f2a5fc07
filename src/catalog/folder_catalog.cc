#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "catalog/folder_listing.h"
#include "catalog/location.h"
#include "catalog/table_folder.h"
#include "iceberg/paths.h"

namespace tarn::catalog {
namespace {

using iceberg::Metadata;
using iceberg::MetadataPtr;

class FolderView : public View {
 public:
  FolderView(TableName name, MetadataPtr metadata)
      : name_(std::move(name)), metadata_(std::move(metadata)) {}

  std::vector<std::string> ListNamespaces() const override { return {name_.space}; }
  std::vector<std::string> ListTables(const std::string& space) const override {
    if (space != name_.space || metadata_ == nullptr) return {};
    return {name_.name};
  }
  MetadataPtr Load(const TableName& table) const override {
    return table == name_ ? metadata_ : nullptr;
  }

 private:
  TableName name_;
  MetadataPtr metadata_;
};

// These errors are a store's answer, so the request is not still on its way.
bool IsRefusal(Code code) {
  return code == Code::kDenied || code == Code::kNoSpace || code == Code::kInvalid ||
         code == Code::kUnsupported || code == Code::kNotFound;
}

// Whether `later`, a version with a higher number, descends from `offered`.
Outcome Descent(const Metadata& offered, const Metadata& later) {
  if (later.uuid != offered.uuid) return Outcome::kLost;
  for (const iceberg::MetadataLogEntry& entry : later.metadata_log) {
    if (FileName(entry.file) == FileName(offered.file) &&
        entry.timestamp_ms == offered.last_updated_ms) {
      return Outcome::kWon;
    }
  }
  const bool forked = std::ranges::any_of(later.snapshots, [&](const auto& snapshot) {
    return snapshot->sequence_number > 0 &&
           snapshot->sequence_number <= offered.last_sequence_number &&
           offered.FindSnapshot(snapshot->id) == nullptr;
  });
  return forked ? Outcome::kLost : Outcome::kUnknown;
}

class FolderCatalog : public Catalog {
 public:
  FolderCatalog(const storage::Env& env, TableName name, const std::string& url)
      : env_(env), name_(std::move(name)), url_(iceberg::TrimSlashes(url)), files_(env) {}

  bool CreateNamespace(const std::string& space, const iceberg::Properties& /*unused*/) override {
    if (space != name_.space) ThrowNoNames();
    return false;
  }
  iceberg::Properties NamespaceProperties(const std::string& /*space*/) override { return {}; }
  bool DropNamespace(const std::string& /*space*/) override { ThrowNoNames(); }
  std::optional<std::string> DropTable(const TableName& /*table*/) override { ThrowNoNames(); }
  void RenameTable(const TableName& /*from*/, const TableName& /*to*/) override { ThrowNoNames(); }
  MetadataPtr RegisterTable(const TableName& /*table*/, const std::string& /*file*/) override {
    ThrowNoNames();
  }

  std::shared_ptr<const View> CurrentView() override {
    return std::make_shared<FolderView>(name_, Find().metadata);
  }

  std::vector<MetadataPtr> LoadAll(const std::vector<TableName>& tables) override {
    const std::shared_ptr<const View> view = CurrentView();
    std::vector<MetadataPtr> loaded;
    for (const TableName& table : tables) loaded.push_back(view->Load(table));
    return loaded;
  }

  CommitResult Commit(const std::vector<iceberg::TableCommit>& commits,
                      const Precondition& precondition) override {
    if (commits.size() != 1 || commits.front().table != name_) ThrowNoNames();
    const FoundTable found = Find();
    const Metadata* base = found.metadata.get();
    const int64_t version = NextVersion(found);
    if (!iceberg::CanApply(commits.front(), base)) return {.outcome = Outcome::kLost};
    const auto next = std::make_shared<Metadata>(
        iceberg::Apply(commits.front(), base, iceberg::NowMs(env_.clock)));
    CheckStaysHere(*next);
    next->file = Format("{}/metadata/v{}{}", url_, version, MetadataSuffix(*next));
    const std::string bytes = EncodeMetadata(*next);
    if (precondition) precondition();
    CommitResult result = Offer(next->file, bytes);
    if (result.outcome == Outcome::kWon) result = Confirm(*next, version);
    if (result.outcome != Outcome::kWon) return result;
    WriteHint(version);
    if (base != nullptr) Discard(env_.store, MetadataFiles::Obsolete(*base, *next));
    return {.outcome = Outcome::kWon, .tables = {next}};
  }

 private:
  FoundTable Find() { return FindTable(env_, url_, &files_).value_or(FoundTable()); }

  int64_t NextVersion(const FoundTable& found) const {
    if (NamesMetadataFile(url_)) Deny("it was opened at one metadata file; give its folder");
    if (found.metadata == nullptr) return 1;
    const MetadataName name = ParseMetadataName(found.metadata->file).value_or(MetadataName());
    if (name.unique || !name.version || !FileName(found.metadata->file).starts_with('v')) {
      Deny("a catalog owns it, and would not see the change; write through that catalog");
    }
    if (found.moved_to && !IsFolderInBucket(found.metadata->location, url_)) {
      Deny(Format("it is a copy of the table at {}; write there, or copy its rows to a new table",
                  found.metadata->location));
    }
    return *name.version + 1;
  }

  void CheckStaysHere(const Metadata& next) const {
    const bool here = SameFolder(next.location, url_) || IsFolderInBucket(next.location, url_);
    if (here && !next.Property("write.metadata.path")) return;
    throw Error(Code::kInvalid,
                "table {} is found by its folder {}, so it can have no other location and no "
                "write.metadata.path",
                iceberg::ToString(name_), url_);
  }

  // A request that a proxy repeats finds its own object, so every failure is looked into.
  CommitResult Offer(const std::string& file, const std::string& bytes) {
    std::optional<Error> failure;
    try {
      if (env_.store.PutIfAbsent(file, bytes)) return {.outcome = Outcome::kWon};
    } catch (const Error& error) {
      failure = error;
    }
    try {
      return {.outcome = env_.store.Get(file) == bytes ? Outcome::kWon : Outcome::kLost};
    } catch (const Error& error) {
      const bool absent = error.code() == Code::kNotFound;
      if (!failure && absent) return {.outcome = Outcome::kLost};
      if (failure && IsRefusal(failure->code()) && IsRefusal(error.code())) throw Error(*failure);
      return {.cause = failure ? failure->what() : error.what()};
    }
  }

  // A name is free again once old metadata is deleted, so a slow writer can take a number that the
  // table has long passed. Then there are higher numbers, which do not descend from its file.
  CommitResult Confirm(const Metadata& offered, int64_t version) {
    try {
      const FolderListing listing(env_.store, url_ + "/metadata", &files_);
      if (listing.HighestVersion() <= version) return {.outcome = Outcome::kWon};
      const MetadataPtr later = Find().metadata;
      const Outcome outcome = later != nullptr ? Descent(offered, *later) : Outcome::kUnknown;
      if (outcome == Outcome::kLost) Discard(env_.store, {offered.file});
      return {.outcome = outcome, .cause = "later versions no longer record it"};
    } catch (const Error& error) {
      return {.cause = error.what()};
    }
  }

  void WriteHint(int64_t version) {
    const std::string hint = Format("{}/metadata/{}", url_, kVersionHint);
    try {
      if (const auto checksum = HadoopChecksumFile(hint)) env_.store.Delete(*checksum);
      env_.store.Put(hint, std::to_string(version));
    } catch (const Error& error) {
      log::Warning(
          Format("table {} is changed, but engines that trust its version hint will not "
                 "see that until its next change: {}",
                 iceberg::ToString(name_), error.what()));
    }
  }

  [[noreturn]] void Deny(std::string_view why) const {
    throw Error(Code::kDenied, "the table at {} is read-only: {}", url_, why);
  }

  [[noreturn]] void ThrowNoNames() const {
    throw Error(Code::kUnsupported, "{} is the folder of table {} alone; use a catalog for more",
                url_, iceberg::ToString(name_));
  }

  storage::Env env_;
  TableName name_;
  std::string url_;
  MetadataFiles files_;
};

}  // namespace

std::unique_ptr<Catalog> OpenFolderCatalog(const storage::Env& env, const TableName& name,
                                           const std::string& url) {
  return std::make_unique<FolderCatalog>(env, name, url);
}

}  // namespace tarn::catalog
