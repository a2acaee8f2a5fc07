#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/parallel.h"
#include "catalog/backup.h"
#include "queue/pass.h"

namespace tarn::queue {
namespace {

using storage::ObjectInfo;

constexpr size_t kActionsAtOnce = 256;
constexpr int64_t kCopyBytes = 1 << 20;
constexpr int kMaxNamesakes = 100'000;

std::string ReadPiece(storage::FileStore& store, const ObjectInfo& file, int64_t offset) {
  std::string bytes(static_cast<size_t>(std::min(kCopyBytes, file.size - offset)), '\0');
  store.ReadVersion(file, offset, bytes);
  return bytes;
}

bool IsCopy(const Plan& plan, const ObjectInfo& file, const ObjectInfo& other) {
  bool same = file.size == other.size;
  for (int64_t at = 0; same && at < file.size; at += kCopyBytes) {
    same = ReadPiece(*plan.source.store, file, at) == ReadPiece(*plan.move.store, other, at);
  }
  return same;
}

// A name that is taken is never overwritten. It may be taken by an earlier try at this very copy.
void Copy(const Plan& plan, const ObjectInfo& file) {
  const std::string first = plan.move.folder + file.url.substr(plan.move.cut);
  for (int number = 0; number < kMaxNamesakes; ++number) {
    const std::string url = number == 0 ? first : files::WithInfix(first, Format(".{}", number));
    if (const auto taken = storage::FindObject(*plan.move.store, url)) {
      if (url.starts_with("file:") && storage::SameVersion(*taken, file)) {
        throw Error(
            Code::kInvalid,
            "cannot move {}: {} is the same file; choose a folder that is no link to its own",
            file.url, url);
      }
      if (IsCopy(plan, file, *taken)) return;
      continue;
    }
    const auto upload = plan.move.store->StartNewUpload(url);
    for (int64_t at = 0; at < file.size; at += kCopyBytes)
      upload->Write(ReadPiece(*plan.source.store, file, at));
    return upload->Finish();
  }
  throw Error(Code::kExists, "cannot move {}: {} and its numbered names are taken; clear them",
              file.url, first);
}

// Only the version that was loaded is touched. True if it was removed.
bool Act(const Plan& plan, const ObjectInfo& file) {
  storage::FileStore& store = *plan.source.store;
  const auto unchanged = [&] {
    const auto now = storage::FindObject(store, file.url);
    return now && storage::SameVersion(*now, file);
  };
  const Options& options = plan.options;
  if (options.after == Options::After::kKeep || !unchanged()) return false;
  if (options.after == Options::After::kTag) {
    store.Tag(file.url, options.tag_key, options.tag_value);
    return false;
  }
  if (options.after == Options::After::kMove) {
    Copy(plan, file);
    if (!unchanged()) return false;
  }
  store.Delete(file.url);
  return true;
}

// False if none of them could be done.
bool ActOn(Pass& pass, const std::vector<ObjectInfo>& files) {
  pass.CheckPlan();
  if (pass.plan.move.store) pass.ledger.progress().archives.insert(pass.plan.move.folder);
  pass.Store();
  std::vector<std::optional<Error>> failures(files.size());
  std::vector<char> removed(files.size());
  ParallelFor(files.size(), kIoThreads, [&](size_t i) {
    try {
      if (pass.stop.stop_requested()) throw Error(Code::kCancelled, "stopped");
      removed[i] = static_cast<char>(Act(pass.plan, files[i]));
    } catch (const Error& error) {
      failures[i] = error;
    }
  });
  bool any = false;
  for (size_t i = 0; i < files.size(); ++i) {
    if (failures[i]) {
      pass.trouble = failures[i]->what();
      continue;
    }
    any = true;
    pass.ledger.EndAction(files[i].url);
    // One that was absent may only be out of reach, so it is remembered like any that is missing.
    if (removed[i] == 0) continue;
    const std::optional<Record> record = pass.ledger.Find(files[i].url);
    if (record && storage::SameVersion(record->file, files[i])) pass.ledger.Forget(files[i].url);
  }
  pass.Store();
  return any;
}

}  // namespace

void ActOnLoaded(Pass& pass) {
  std::vector<ObjectInfo> files;
  bool backed_up = !pass.plan.options.removes();
  const auto act = [&] {
    // A restored lake would lack the rows of a file that went before the backup had them.
    if (!backed_up) backed_up = catalog::TryBackUp(pass.lake);
    if (!backed_up) pass.trouble = "loaded files stay in place until the lake can be backed up";
    const bool go_on = backed_up && ActOn(pass, files);
    files.clear();
    return go_on;
  };
  pass.ledger.VisitActions([&](const Record& record) {
    files.push_back(record.file);
    return files.size() < kActionsAtOnce || act();
  });
  if (!files.empty()) act();
}

}  // namespace tarn::queue
