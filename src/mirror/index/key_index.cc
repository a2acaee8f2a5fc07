#include "mirror/index/key_index.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/parallel.h"

namespace tarn::mirror {
namespace {

constexpr size_t kProbesPerThread = 8 << 10;
constexpr size_t kMinRunsToMerge = 6;
constexpr size_t kSmallMergeEntries = 100'000;
// Past this, ingestion waits for the merge. A process that never runs long would otherwise never
// finish one.
constexpr size_t kMaxRuns = 64;

// What a merge needs, apart from the files that ingestion goes on changing.
struct MergePlan {
  struct Source {
    int64_t output_file = -1;  // Negative if the data file is gone.
    roaring::Roaring deleted;
  };

  std::vector<RunPtr> runs;
  std::vector<std::vector<Source>> sources;  // By run, then by its file.
  std::vector<std::string> data_files;

  RunPtr Write(const std::filesystem::path& folder, const std::string& name,
               const std::stop_token& stop) const {
    // Entries come in no order of position, and a plain bit is much quicker to find.
    std::vector<std::vector<bool>> deleted(data_files.size());
    for (const auto& files : sources) {
      for (const Source& source : files) {
        if (source.deleted.isEmpty()) continue;
        std::vector<bool>& bits = deleted[source.output_file];
        bits.resize(size_t{source.deleted.maximum()} + 1);
        for (const uint32_t position : source.deleted) bits[position] = true;
      }
    }
    RunWriter writer(folder, name);
    const auto keep = [&](size_t run, Entry& entry) {
      const Source& source = sources[run][entry.file];
      if (source.output_file < 0) return false;
      entry.file = static_cast<uint32_t>(source.output_file);
      const std::vector<bool>& bits = deleted[entry.file];
      return entry.position >= bits.size() || !bits[entry.position];
    };
    writer.AppendMerged(runs, keep, stop);
    return writer.Finish(data_files);
  }
};

std::vector<RunPtr> OpenRuns(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> paths;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (entry.is_regular_file(ignored)) paths.push_back(entry.path());
  }
  std::vector<RunPtr> runs(paths.size());
  ParallelFor(paths.size(), kIoThreads, [&](size_t i) {  // Each is read whole, for its checksum.
    runs[i] = SortedRun::Open(File(paths[i], File::Mode::kRead), true);
    if (std::error_code unused; !runs[i]) std::filesystem::remove(paths[i], unused);
  });
  std::erase(runs, nullptr);
  return runs;
}

// A run leaves out rows whose deletion was committed, and a restored lake may have them again.
bool LacksRows(const SortedRun& run, const std::vector<LiveFile*>& files) {
  std::vector<int64_t> entries(files.size());
  for (const Entry& entry : run.entries()) ++entries[entry.file];
  for (size_t i = 0; i < files.size(); ++i) {
    if (files[i] == nullptr) continue;
    const auto deleted = static_cast<int64_t>(files[i]->deleted.cardinality());
    if (entries[i] + deleted < files[i]->task.file.rows) return true;
  }
  return false;
}

}  // namespace

KeyIndex::KeyIndex(std::filesystem::path folder, LiveFiles& files, Random& random)
    : folder_(std::move(folder)), files_(files), random_(random) {
  // A crash can leave a merged run beside its inputs.
  std::vector<RunPtr> runs = OpenRuns(folder_);
  std::ranges::sort(runs, std::greater(),
                    [](const RunPtr& run) { return run->data_files().size(); });
  std::set<const LiveFile*> covered;
  for (const RunPtr& run : runs) {
    std::vector<LiveFile*> live = Bind(run).files;
    const bool outdated = LacksRows(*run, live);
    std::erase(live, nullptr);
    if (outdated || live.empty() ||
        std::ranges::any_of(live, [&](auto* f) { return covered.contains(f); })) {
      run->RemoveFile();
    } else {
      covered.insert(live.begin(), live.end());
      Add(run);
    }
  }
}

KeyIndex::~KeyIndex() { stop_merge_.request_stop(); }

KeyIndex::Bound KeyIndex::Bind(const RunPtr& run) const {
  Bound bound{run};
  for (const std::string& path : run->data_files()) {
    const auto found = files_.find(path);
    bound.files.push_back(found == files_.end() ? nullptr : &found->second);
  }
  return bound;
}

void KeyIndex::Rebind() {
  for (const Bound& old : std::exchange(runs_, {})) {
    Bound bound = Bind(old.run);
    if (std::ranges::count(bound.files, nullptr) == std::ssize(bound.files)) {
      bound.run->RemoveFile();
    } else {
      runs_.push_back(std::move(bound));
    }
  }
}

void KeyIndex::Add(const RunPtr& run) { runs_.push_back(Bind(run)); }

std::vector<LiveFile*> KeyIndex::FindUncovered() const {
  std::set<const LiveFile*> covered;
  for (const Bound& bound : runs_) covered.insert(bound.files.begin(), bound.files.end());
  std::vector<LiveFile*> uncovered;
  for (auto& [path, file] : files_) {
    if (!covered.contains(&file)) uncovered.push_back(&file);
  }
  return uncovered;
}

// Nearly every probe misses the processor's cache, so threads overlap their waits.
std::vector<Match> KeyIndex::Find(std::span<const Probe> probes, size_t threads) const {
  const size_t parts = std::min(threads, probes.size() / kProbesPerThread);
  if (parts <= 1) return FindAlone(probes);
  const auto start = [&](size_t part) { return probes.size() * part / parts; };
  std::vector<std::vector<Match>> found(parts);
  ParallelFor(parts, parts, [&](size_t part) {
    found[part] = FindAlone(probes.subspan(start(part), start(part + 1) - start(part)));
    for (Match& match : found[part]) match.probe += start(part);
  });
  for (size_t part = 1; part < parts; ++part) {
    found[0].insert(found[0].end(), found[part].begin(), found[part].end());
  }
  return std::move(found[0]);
}

std::vector<Match> KeyIndex::FindAlone(std::span<const Probe> probes) const {
  std::vector<Match> matches;
  matches.reserve(probes.size());
  std::vector<uint32_t> found(probes.size());
  for (const auto& [run, files] : runs_) {
    const auto earlier = std::ssize(matches);
    const std::span<const Entry> entries = run->entries();
    size_t at = 0;
    for (uint32_t i = 0; i < probes.size() && at < entries.size(); ++i) {
      const Probe& probe = probes[i];
      if (probe.hash < entries[at].hash) continue;
      for (at = run->LowerBound(probe.hash, at);
           at < entries.size() && entries[at].hash == probe.hash && found[i] < probe.limit; ++at) {
        const Entry& entry = entries[at];
        LiveFile* file = files[entry.file];
        if (file == nullptr || file->deleted.contains(entry.position)) continue;
        matches.push_back({i, {file, entry.position, entry.inserted_at}});
        ++found[i];
      }
    }
    std::ranges::inplace_merge(matches, matches.begin() + earlier, {}, &Match::probe);
  }
  return matches;
}

void KeyIndex::Maintain() {
  if (!merged_.valid()) StartMerge();
  if (merged_.valid() && (runs_.size() > kMaxRuns || merged_.wait_for(std::chrono::seconds(0)) !=
                                                         std::future_status::timeout)) {
    FinishMerge();
  }
}

// Merges the smallest runs, up to the last that is no larger than those before it together. Sizes
// then double from run to run, and an entry is rewritten only as often as its run doubles.
void KeyIndex::StartMerge() {
  std::ranges::sort(runs_, {}, [](const Bound& bound) { return bound.run->entries().size(); });
  size_t count = 0;
  size_t entries = 0;
  for (size_t i = 0, sum = 0; i < runs_.size(); ++i) {
    const size_t size = runs_[i].run->entries().size();
    if (size <= sum) {
      count = i + 1;
      entries = sum + size;
    }
    sum += size;
  }
  if (count < kMinRunsToMerge) return;

  MergePlan plan;
  for (const Bound& bound : std::span(runs_).first(count)) {
    plan.runs.push_back(bound.run);
    auto& sources = plan.sources.emplace_back();
    for (const LiveFile* file : bound.files) {
      sources.emplace_back();
      if (file == nullptr) continue;
      sources.back() = {std::ssize(plan.data_files), file->deleted - file->uncommitted};
      plan.data_files.push_back(file->task.file.path);
    }
  }
  merging_ = plan.runs;
  merged_ = std::async(entries < kSmallMergeEntries ? std::launch::deferred : std::launch::async,
                       &MergePlan::Write, std::move(plan), folder_, random_.Uuid(),
                       stop_merge_.get_token());
}

void KeyIndex::FinishMerge() {
  const RunPtr merged = merged_.get();
  for (const RunPtr& run : std::exchange(merging_, {})) {
    std::erase_if(runs_, [&](const Bound& bound) { return bound.run == run; });
    run->RemoveFile();
  }
  Add(merged);
}

}  // namespace tarn::mirror
