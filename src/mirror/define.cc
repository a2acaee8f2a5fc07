#include <xxhash.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/text.h"
#include "catalog/catalog.h"
#include "catalog/stored_databases.h"
#include "mirror/checks.h"
#include "mirror/context.h"
#include "mirror/journal.h"
#include "mirror/layout.h"
#include "mirror/mirror.h"
#include "mirror/source_link.h"
#include "mirror/stored_mirror.h"
#include "source/connector.h"
#include "source/patterns.h"
#include "storage/location.h"

namespace tarn::mirror {
namespace {

constexpr size_t kMaxNameBytes = 128;

// A slot's name is limited to 63 lower-case letters, digits and underscores.
std::string LogName(const std::string& lake_id, const std::string& mirror) {
  constexpr size_t kRoom = 32;
  std::string part = mirror.substr(0, kRoom);
  for (char& c : part) {
    const auto lower = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    c = (lower >= 'a' && lower <= 'z') || (c >= '0' && c <= '9') ? lower : '_';
  }
  if (part != mirror) part += Format("_{:08x}", XXH32(mirror.data(), mirror.size(), 0));
  return Format("tarn_{}_{}", lake_id, part);
}

void Refuse(const std::string& what, const std::vector<std::string>& problems) {
  if (problems.empty()) return;
  std::string list;
  for (const std::string& problem : problems)
    list += (problems.size() > 1 ? "\n  - " : " ") + problem;
  throw Error(Code::kInvalid, "cannot {}:{}", what, list);
}

void Apply(const TableChoice& choice, Definition& definition) {
  if (!choice.partitioning && !choice.excluded) return;
  const std::string name = source::OnlyTableOf(choice.pattern, definition.default_schema);
  if (name.empty()) {
    throw Error(
        Code::kInvalid,
        "PARTITIONED BY and EXCLUDE take one schema.table, not the pattern '{}'; the option "
        "exclude_columns takes patterns",
        choice.pattern);
  }
  TableSettings& settings = definition.settings[name];
  if (choice.partitioning) settings.partitioning = *choice.partitioning;
  if (choice.excluded) settings.excluded = *choice.excluded;
}

void CheckDatabaseExists(const catalog::Lake& lake, const Definition& definition) {
  const std::string database = definition.ParseOptions().database;
  if (database.empty() || catalog::DatabaseOf(lake.state.definitions().Read(), database)) return;
  throw Error(Code::kNotFound,
              "option catalog: there is no database {0}; run CREATE DATABASE {0} ENGINE = "
              "DataLakeCatalog(…)",
              database);
}

void Create(const catalog::Lake& lake, const SourceLink& link, state::Job job,
            Definition definition) {
  CheckDatabaseExists(lake, definition);
  Refuse("mirror " + definition.source,
         Judge(link.Inspect(definition), definition, lake, job.key.name).AllProblems());
  if (definition.ParseOptions().database.empty()) {
    storage::ProbeWritable(lake.env.store, definition.warehouse);
  }
  definition.log_name = LogName(lake.state.LakeId(), job.key.name);
  job.definition = Encode(definition);
  lake.state.CreateJob(job);
}

// `inspect` is called only if the source has to be asked.
void CheckChange(const std::string& name, const Definition& stored, const Definition& wanted,
                 const std::function<source::Inspection()>& inspect) {
  const Options before = stored.ParseOptions();
  const Options after = wanted.ParseOptions();
  if (after.namespace_prefix != before.namespace_prefix) {
    throw Error(Code::kInvalid,
                "mirror {} cannot change its namespace_prefix; make another with --name", name);
  }
  if (ToLower(after.database) != ToLower(before.database)) {
    throw Error(Code::kInvalid, "mirror {} cannot change its catalog; make another with --name",
                name);
  }
  if (wanted.tables == stored.tables && CheckColumns(after, before, {}).empty()) return;
  const std::vector<source::TableInfoPtr> tables = inspect().tables;
  CheckReport report;
  report.prerequisites.Add({.problems = CheckColumns(after, before, tables)});
  for (const source::TableInfoPtr& info : tables) {
    if (info->problem.empty() ||
        std::ranges::includes(before.types.excluded.Of(info->schema, info->table),
                              info->excluded)) {
      continue;
    }
    report.tables.push_back({info->name, {info->problem}});
  }
  if (wanted.tables != stored.tables) CheckPatterns(wanted, tables, report);
  Refuse("change mirror " + name, report.AllProblems());
}

source::Inspection Inspect(const catalog::Lake& lake, const std::string& name,
                           const Definition& definition) {
  return LinkOf(lake, LoadJob(lake, name))->Inspect(definition);
}

void Update(const catalog::Lake& lake, const source::Connector& connector, state::Job job,
            const Definition& stored, const Definition& wanted) {
  const std::string& name = job.key.name;
  CheckChange(name, stored, wanted, [&] { return connector.Inspect(wanted.Select()); });
  if (wanted.warehouse != stored.warehouse) {
    throw Error(Code::kInvalid,
                "mirror {} writes to {}; leave --to out, or make another mirror with --name and "
                "--set namespace_prefix=...",
                name, stored.warehouse.empty() ? "where its catalog chooses" : stored.warehouse);
  }
  const auto lease = lake.state.Acquire(job.key);
  // Connecting first keeps a mistyped URL from replacing a good one.
  const auto source =
      connector.Connect(stored.log_name, wanted.Select(), lake.env.memory.pool(), {});
  if (IsAnotherDatabase(lake, name, stored.source, wanted.source, *source)) {
    throw Error(Code::kInvalid,
                "mirror {0} reads {1}, and {2} does not continue its log; give the new mirror "
                "another --name, or first run DROP MIRROR {0} in `tarn sql` to replace its tables",
                name, stored.source, wanted.source);
  }
  job.definition = Encode(wanted);
  lake.state.UpdateJob(job);
}

// With any tag, S3 Tables stops expiring a table's snapshots. Databricks reads no position deletes.
void FitToDatabase(const catalog::Lake& lake, const Request& request, Definition& definition) {
  const state::DefinitionMap all = lake.state.definitions().Read();
  const std::optional<std::string> database =
      catalog::DatabaseOf(all, definition.ParseOptions().database);
  if (!database) return;
  if (request.warehouse.empty()) definition.warehouse.clear();  // The catalog chooses.
  const std::string type = ToLower(
      catalog::ShowDatabase(all.at({catalog::kDatabaseKind, "", *database}))["catalog_type"]);
  if (type == "s3tables" || type == "unity") definition.options.try_emplace("history", "none");
  if (type == "unity") definition.options.try_emplace("format_version", "3");
}

bool HoldsUrl(const catalog::Lake& lake, const state::Job& job, const std::string& url) {
  try {
    return lake.vault.Unseal(job.secret) == url;
  } catch (const Error& error) {
    if (error.code() != Code::kDenied) throw;
    return false;  // The key is lost, and the URL is sealed again.
  }
}

std::unique_ptr<SourceLink> LinkFor(const catalog::Lake& lake, const Request& request) {
  return request.agent.empty() ? LinkTo(request.source_url)
                               : LinkThrough(lake, request.agent, request.agent_source);
}

Definition Wanted(Definition definition, const SourceLink::Label& label, const Request& request) {
  definition.source = label.display;
  definition.default_schema = label.default_schema;
  definition.agent = request.agent;
  definition.agent_source = request.agent_source;
  if (!request.tables.empty()) definition.tables = request.tables;
  if (!request.warehouse.empty())
    definition.warehouse = storage::NormalizeLocation(request.warehouse);
  for (const auto& [option, value] : request.options) definition.options[option] = value;
  for (const TableChoice& choice : request.choices) Apply(choice, definition);
  return definition;
}

CheckReport Unmet(const char* prerequisite, const Error& error) {
  CheckReport report;
  report.prerequisites.Need(prerequisite, false, error.what());
  return report;
}

}  // namespace

CheckReport CheckSource(const Request& request) {
  const auto link = LinkTo(request.source_url);
  const Definition definition{.tables = request.tables,
                              .options = request.options,
                              .default_schema = link->label().default_schema};
  static_cast<void>(definition.Select());
  try {
    return Judge(link->Inspect(definition), definition);
  } catch (const Error& error) {
    return Unmet(kConnects, error);
  }
}

CheckReport CheckNew(const catalog::Lake& lake, const Request& request) {
  std::unique_ptr<SourceLink> link;
  try {
    link = LinkFor(lake, request);
  } catch (const Error& error) {
    if (request.agent.empty()) throw;
    return Unmet("The agent is online, and has this source", error);
  }
  const std::string name = request.name.empty() ? link->label().database : request.name;
  Definition definition = Wanted({.warehouse = lake.warehouse}, link->label(), request);
  FitToDatabase(lake, request, definition);
  CheckDatabaseExists(lake, definition);
  static_cast<void>(definition.Select());
  source::Inspection inspection;
  try {
    inspection = link->Inspect(definition);
  } catch (const Error& error) {
    return Unmet(kConnects, error);
  }
  CheckReport report = Judge(inspection, definition, lake, name);
  if (!request.name.empty()) {
    report.prerequisites.Need(
        "The mirror's name is free", !lake.state.FindJob(JobKeyOf(name)),
        Format("there is already a mirror named {}; choose another name", name));
  }
  return report;
}

std::string Define(const catalog::Lake& lake, const Request& request) {
  const auto link = LinkFor(lake, request);
  const std::string name = request.name.empty() ? link->label().database : request.name;
  if (name.empty() || name.size() > kMaxNameBytes ||
      std::ranges::any_of(name, [](unsigned char c) { return std::iscntrl(c) != 0; })) {
    throw Error(Code::kInvalid,
                "a mirror's name must be 1 to {} printable bytes; give one with --name",
                kMaxNameBytes);
  }
  const std::optional<state::Job> existing = lake.state.FindJob(JobKeyOf(name));
  if (existing && (request.only_new || !request.agent.empty())) {
    throw Error(Code::kExists, "there is already a mirror named {0}; use ALTER MIRROR {0}", name);
  }
  if (existing) RefuseIfOfAgent(*existing);
  const Definition stored =
      existing ? Decode<Definition>(existing->definition) : Definition{.warehouse = lake.warehouse};
  Definition wanted = Wanted(stored, link->label(), request);
  if (!existing) FitToDatabase(lake, request, wanted);
  if (existing && Encode(wanted) == Encode(stored) && HoldsUrl(lake, *existing, request.source_url))
    return name;

  const state::Job job{.key = JobKeyOf(name),
                       .secret = request.agent.empty() ? lake.vault.Seal(request.source_url) : ""};
  if (existing) {
    Update(lake, *source::MakeConnector(request.source_url), job, stored, wanted);
    return name;
  }
  try {
    Create(lake, *link, job, wanted);
    return name;
  } catch (const Error&) {
    if (!lake.state.FindJob(job.key)) throw;
  }
  return Define(lake, request);  // Another process has just created it.
}

void AddTables(const catalog::Lake& lake, const std::string& name, const TableChoice& choice) {
  Redefine(lake, name, [&](Definition& definition) {
    const Options before = definition.ParseOptions();
    std::erase_if(definition.rules,
                  [&](const auto& rule) { return rule.pattern == choice.pattern; });
    definition.rules.push_back({choice.pattern, true});
    Apply(choice, definition);
    const Options after = definition.ParseOptions();
    const source::Patterns pattern({choice.pattern}, definition.default_schema);
    std::vector<source::TableInfoPtr> added = Inspect(lake, name, definition).tables;
    std::erase_if(added,
                  [&](const auto& info) { return !pattern.Match(info->schema, info->table); });
    std::vector<std::string> problems = CheckColumns(after, before, added);
    if (added.empty()) problems = {"no table of the source matches it, in upper and lower case"};
    for (const source::TableInfoPtr& info : added) {
      std::string problem = ProblemOf(*info, after.own_columns);
      if (problem.empty()) problem = LakeProblem(lake, name, definition, *info);
      if (!problem.empty()) problems.push_back(Format("table {}: {}", info->name, problem));
    }
    Refuse(Format("add {} to mirror {}", choice.pattern, name), problems);
  });
}

void SetOptions(const catalog::Lake& lake, const std::string& name,
                const std::map<std::string, std::string>& options) {
  Redefine(lake, name, [&](Definition& definition) {
    const Definition stored = definition;
    for (const auto& [option, value] : options) definition.options[option] = value;
    CheckChange(name, stored, definition, [&] { return Inspect(lake, name, definition); });
  });
}

}  // namespace tarn::mirror
