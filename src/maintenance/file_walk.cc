#include "maintenance/file_walk.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/parallel.h"
#include "maintenance/files.h"

namespace tarn::maintenance {
namespace {

using iceberg::ManifestFile;

// Of the manifests whose files are held at once, as stored.
constexpr int64_t kMaxGroupBytes = int64_t{4} << 20;

FileKind KindOf(const table::DataFile& file) {
  if (file.content == table::FileContent::kData) return FileKind::kData;
  return file.content == table::FileContent::kPositionDeletes ? FileKind::kPositionDeletes
                                                              : FileKind::kEqualityDeletes;
}

using Failures = std::vector<std::optional<Error>>;

Failures ReadAll(size_t count, const std::function<void(size_t)>& read) {
  Failures failures(count);
  ParallelFor(count, kIoThreads, [&](size_t i) {
    try {
      read(i);
    } catch (const Error& error) {
      failures[i] = error;
    }
  });
  return failures;
}

class Walker {
 public:
  Walker(const FileWalk& walk, const iceberg::ManifestReader& reader)
      : walk_(walk), reader_(reader) {}

  void VisitSnapshots(Snapshots snapshots) {
    CheckNotStopped(walk_.stop);
    std::vector<std::vector<ManifestFile>> lists(snapshots.size());
    const Failures failures = ReadAll(
        snapshots.size(), [&](size_t i) { lists[i] = reader_.AllManifests(snapshots[i].get()); });
    for (std::vector<ManifestFile>& list : lists) {
      for (ManifestFile& manifest : list) Add(std::move(manifest));
    }
    VisitGroup();
    for (size_t i = 0; i < snapshots.size(); ++i) {
      const std::string& list = snapshots[i]->manifest_list;
      if (failures[i]) {
        Fail(list.empty() ? reader_.metadata().file : list, *failures[i]);
      } else if (!list.empty()) {
        walk_.visit({FileKind::kManifestList, list});
      }
    }
  }

 private:
  void Add(ManifestFile manifest) {
    if (!met_.Insert(HashOfFile(manifest.path)) || (walk_.skip && walk_.skip(manifest))) return;
    group_bytes_ += std::clamp<int64_t>(manifest.size_bytes, 0, kMaxGroupBytes);
    group_.push_back(std::move(manifest));
    if (group_bytes_ >= kMaxGroupBytes) VisitGroup();
  }

  void VisitGroup() {
    CheckNotStopped(walk_.stop);
    const std::vector<ManifestFile> group = std::exchange(group_, {});
    group_bytes_ = 0;
    std::vector<std::vector<TableFile>> files(group.size());
    const Failures failures = ReadAll(group.size(), [&](size_t i) {
      ReadFiles(reader_, group[i], walk_.removed_files_too, [&](const table::DataFile& file) {
        files[i].push_back({KindOf(file), file.path, file.size_bytes});
      });
    });
    for (size_t i = 0; i < group.size(); ++i) {
      for (TableFile& file : files[i]) walk_.visit(std::move(file));
      if (failures[i]) {
        Fail(group[i].path, *failures[i]);
      } else {
        walk_.visit({FileKind::kManifest, group[i].path, group[i].size_bytes});
      }
    }
  }

  void Fail(const std::string& url, const Error& error) const {
    if (!walk_.unreadable || error.code() == Code::kCancelled) throw Error(error);
    walk_.unreadable(url, error);
  }

  const FileWalk& walk_;
  const iceberg::ManifestReader& reader_;
  HashSet met_;
  std::vector<ManifestFile> group_;
  int64_t group_bytes_ = 0;
};

}  // namespace

void FileWalk::Run(const iceberg::ManifestReader& reader, Snapshots snapshots) const {
  Walker walker(*this, reader);
  for (size_t at = 0; at < snapshots.size(); at += kIoThreads) {
    walker.VisitSnapshots(snapshots.subspan(at, std::min(kIoThreads, snapshots.size() - at)));
  }
}

// The counts in a manifest list are not taken on trust: a wrong one would lose files.
void ReadFiles(const iceberg::ManifestReader& reader, const ManifestFile& manifest,
               bool removed_files_too, const std::function<void(const table::DataFile&)>& visit) {
  const auto glance = [&](const table::DataFile& file) {
    visit(file);
    return false;
  };
  reader.Read(manifest, {.keep = glance, .only_live = !removed_files_too},
              [](iceberg::ManifestEntry&& /*never*/) {});
}

void RemoveInOrder(std::vector<TableFile>& files, size_t threads,
                   const std::function<void(const TableFile&)>& remove) {
  std::ranges::stable_sort(files, {}, &TableFile::kind);
  for (auto begin = files.begin(); begin != files.end();) {
    const auto end = std::ranges::upper_bound(files, begin->kind, {}, &TableFile::kind);
    const std::span<const TableFile> of_kind(begin, end);
    ParallelFor(of_kind.size(), threads, [&](size_t i) { remove(of_kind[i]); });
    begin = end;
  }
}

}  // namespace tarn::maintenance
