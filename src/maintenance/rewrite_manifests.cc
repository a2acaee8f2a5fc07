#include "maintenance/rewrite_manifests.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "base/error.h"
#include "iceberg/manifest_merge.h"
#include "iceberg/manifest_reader.h"
#include "iceberg/manifest_rewrite.h"
#include "maintenance/turns.h"

namespace tarn::maintenance {
namespace {

using Manifests = std::vector<iceberg::ManifestFile>;

constexpr int kAttempts = 4;

Tally Estimate(const iceberg::Metadata& metadata, const Manifests& manifests) {
  Tally tally;
  std::map<std::pair<bool, int32_t>, int64_t> bytes_by_kind;
  for (const iceberg::ManifestFile& manifest : manifests) {
    tally.removed += {1, manifest.size_bytes};
    bytes_by_kind[{manifest.deletes, manifest.spec_id}] += manifest.size_bytes;
  }
  const int64_t target_bytes = std::max<int64_t>(iceberg::TargetManifestBytes(metadata), 1);
  for (const auto& [kind, bytes] : bytes_by_kind) {
    tally.added += {1 + ((bytes - 1) / target_bytes), bytes};
  }
  return tally;
}

// `early` takes the table's turn before looking, so that its job cannot come between.
Tally Attempt(const Work& work, const ManifestChoice& choose,
              const std::vector<table::FieldId>& sort_by, bool early) {
  Hold turn = early ? TakeTurn(work.lake, *work.Load(), work.stop) : nullptr;
  const iceberg::MetadataPtr base = work.Load();
  Manifests chosen = choose(
      *base,
      iceberg::ManifestReader(work.env().store, *base).LiveManifests(base->current_snapshot()));
  Tally tally = Estimate(*base, chosen);
  if (chosen.empty() || work.dry_run) return tally;

  dml::Workspace files = work.MakeWorkspace(work.memory_bytes());
  std::vector<std::string> written;
  const auto take_charge = [&] {
    for (std::string& url : written) files.AddFile(std::move(url));
  };
  std::optional<iceberg::ManifestRewrite> rewrite;
  try {
    rewrite.emplace(work.env(), *base,
                    iceberg::ManifestRewriteOptions{work.table, std::move(chosen), sort_by,
                                                    files.memory_bytes() / 2, work.stop},
                    written);
  } catch (const Error&) {
    take_charge();
    throw;
  }
  take_charge();
  if (!early) turn = TakeTurn(work.lake, *base, work.stop);
  work.CommitNow(*rewrite, files);
  tally.added = {};
  for (const iceberg::ManifestFile& made : rewrite->created()) tally.added += {1, made.size_bytes};
  return tally;
}

}  // namespace

ManifestChoice ManifestsOfSpec(int32_t spec_id) {
  return [spec_id](const iceberg::Metadata& metadata, Manifests manifests) {
    std::erase_if(manifests, [&](const auto& manifest) { return manifest.spec_id != spec_id; });
    for (const bool deletes : {false, true}) {
      const auto of_kind = [&](const auto& manifest) { return manifest.deletes == deletes; };
      if (std::ranges::count_if(manifests, of_kind) != 1) continue;
      const auto only = std::ranges::find_if(manifests, of_kind);
      if (only->size_bytes <= iceberg::TargetManifestBytes(metadata)) manifests.erase(only);
    }
    return manifests;
  };
}

Tally RewriteManifests(const Work& work, const ManifestChoice& choose,
                       const std::vector<table::FieldId>& sort_by) {
  for (int attempt = 1;; ++attempt) {
    try {
      return Attempt(work, choose, sort_by, /*early=*/attempt > 1);
    } catch (const Error& error) {
      if (error.code() != Code::kConflict || attempt == kAttempts) throw;
    }
  }
}

}  // namespace tarn::maintenance
