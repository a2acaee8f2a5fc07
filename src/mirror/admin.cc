#include <filesystem>

#include "base/error.h"
#include "base/log.h"
#include "catalog/backup.h"
#include "mirror/context.h"
#include "mirror/handover.h"
#include "mirror/journal.h"
#include "mirror/lake_names.h"
#include "mirror/mirror.h"
#include "mirror/source_link.h"
#include "mirror/stored_mirror.h"
#include "source/patterns.h"

namespace tarn::mirror {

namespace {

// The mirror's tables that `pattern` matches, by name, without those that are dropped.
std::map<std::string, TableRecord> FindTables(const catalog::Lake& lake, const std::string& name,
                                              const std::string& pattern) {
  const state::Job job = LoadJob(lake, name);
  const source::Patterns wanted({pattern}, Decode<Definition>(job.definition).default_schema);
  std::map<std::string, TableRecord> tables;
  for (const auto& [entry, value] : lake.state.Read(job.key, kTablePrefix)) {
    const auto record = Decode<TableRecord>(value);
    if (record.phase != Phase::kDropped && wanted.Match(record.schema_name, record.table_name)) {
      tables[source::QualifiedName(record.schema_name, record.table_name)] = record;
    }
  }
  return tables;
}

std::map<std::string, TableRecord> RequireTables(const catalog::Lake& lake, const std::string& name,
                                                 const std::string& pattern) {
  if (auto tables = FindTables(lake, name, pattern); !tables.empty()) return tables;
  throw Error(Code::kNotFound, "mirror {} has no table {}; system.mirror_tables lists its tables",
              name, pattern);
}

}  // namespace

void Resync(const catalog::Lake& lake, const std::string& name, const std::string& table) {
  for (const auto& [found, record] : RequireTables(lake, name, table)) {
    lake.state.AddRequest(JobKeyOf(name), Encode(RunnerRequest{.table = found}));
  }
}

void SetPaused(const catalog::Lake& lake, const std::string& name, const std::string& pattern,
               bool paused) {
  const bool whole = pattern.empty();
  const auto tables = whole ? FindTables(lake, name, "*.*") : RequireTables(lake, name, pattern);
  Redefine(lake, name, [&](Definition& definition) {
    if (!whole && !paused && definition.paused) {
      throw Error(Code::kInvalid, "all of mirror {0} is paused; run ALTER MIRROR {0} RESUME", name);
    }
    if (whole) {
      definition.paused = paused;
      for (auto& [table, settings] : definition.settings) settings.paused &= paused;
    } else {
      for (const auto& [table, record] : tables) definition.settings[table].paused = paused;
    }
  });
  const Options options = Decode<Definition>(LoadJob(lake, name).definition).ParseOptions();
  if (paused || !options.ask_before_copy) return;
  for (const auto& [table, record] : tables) {
    if (record.phase != Phase::kPaused) continue;
    lake.state.AddRequest(JobKeyOf(name), Encode(RunnerRequest{.table = table}));
  }
}

void DropTables(const catalog::Lake& lake, const std::string& name, const std::string& pattern) {
  // Before its first run, only its source knows a mirror's tables.
  if (!lake.state.Read(LoadJob(lake, name).key, kTablePrefix).empty()) {
    RequireTables(lake, name, pattern);
  }
  Redefine(lake, name, [&](Definition& definition) {
    static_cast<void>(source::Patterns({pattern}));
    std::erase_if(definition.rules,
                  [&](const source::Rule& rule) { return rule.pattern == pattern; });
    definition.rules.push_back({pattern, false});
  });
}

void Drop(const catalog::Lake& lake, const std::string& name, bool force) {
  const state::Job job = LoadJob(lake, name);
  const auto definition = Decode<Definition>(job.definition);
  const Handover handover = TakeOver(lake, job.key);
  try {
    if (LoadReport(lake, name).retention.pinned) LinkOf(lake, job)->DropLog(definition);
  } catch (const Error& error) {
    const std::string why =
        Format("its replication slot and publication {} could not be dropped: {}",
               definition.log_name, error.what());
    if (force) {
      log::Warning(
          Format("mirror {} is forgotten, but {}. If that server still exists, drop both "
                 "there, or it will keep its WAL for ever",
                 name, why));
    } else if (error.code() != Code::kNotFound) {  // A database takes its slots with it.
      throw Error(error.code(),
                  "mirror {0} is kept, because {1}. If the server is gone for good, "
                  "run DROP MIRROR {0} FORCE",
                  name, why);
    }
  }
  lake.state.DropJob(job.key);
  const std::string place =
      BackupPlace(lake, Options::Parse(definition.options), definition.warehouse);
  if (catalog::IsInBucket(place)) catalog::TryBackUp(lake, {place});
  std::error_code ignored;
  std::filesystem::remove_all(SpoolFolder(lake, definition), ignored);
  std::filesystem::remove_all(IndexFolder(lake, definition), ignored);
}

}  // namespace tarn::mirror
