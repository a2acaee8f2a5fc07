#include "mirror/checks.h"

#include <algorithm>

#include "base/error.h"
#include "mirror/lake_names.h"
#include "mirror/layout.h"
#include "mirror/protocol.h"

namespace tarn::mirror {
namespace {

std::vector<std::string> WithTables(std::vector<std::string> texts,
                                    const std::vector<CheckReport::Table>& tables,
                                    std::vector<std::string> CheckReport::Table::* member) {
  for (const CheckReport::Table& table : tables) {
    for (const std::string& text : table.*member) {
      texts.push_back(Format("table {}: {}", table.name, text));
    }
  }
  return texts;
}

}  // namespace

std::vector<std::string> CheckReport::AllProblems() const {
  return WithTables(prerequisites.problems(), tables, &Table::problems);
}

std::vector<std::string> CheckReport::AllNotices() const {
  return WithTables(notices, tables, &Table::notices);
}

void CheckPatterns(const Definition& definition, const std::vector<source::TableInfoPtr>& tables,
                   CheckReport& report) {
  std::vector<std::string> problems;
  if (tables.empty() && definition.tables.empty()) {
    problems.emplace_back(
        "the database has no table to mirror; check its name at the end of the URL");
  }
  for (const std::string& pattern : definition.tables) {
    const source::Patterns one({pattern}, definition.default_schema);
    if (std::ranges::any_of(tables,
                            [&](auto& info) { return one.Match(info->schema, info->table); })) {
      continue;
    }
    (tables.empty() ? problems : report.notices)
        .push_back(Format("no table matches '{}'; give --tables patterns such as 'public.*' or "
                          "sales.orders, in the source's own upper and lower case",
                          pattern));
  }
  report.prerequisites.Add({"There are tables to mirror", problems});
}

std::vector<std::string> CheckColumns(const Options& wanted, const Options& stored,
                                      const std::vector<source::TableInfoPtr>& tables) {
  std::vector<std::string> problems;
  for (const source::Exclusions::Entry& entry : wanted.types.excluded.entries()) {
    const auto is_same = [&](const source::Exclusions::Entry& other) {
      return other.pattern == entry.pattern && other.column == entry.column;
    };
    const auto has_it = [&](const source::TableInfoPtr& info) {
      return entry.tables.Match(info->schema, info->table) && info->excluded.contains(entry.column);
    };
    if (std::ranges::none_of(stored.types.excluded.entries(), is_same) &&
        std::ranges::none_of(tables, has_it)) {
      problems.push_back(Format("{}.{} is excluded, but no chosen table has such a column",
                                entry.pattern, entry.column));
    }
  }
  auto unused = wanted.types.column_types;
  for (const auto& [column, type] : stored.types.column_types) unused.erase(column);
  for (const source::TableInfoPtr& info : tables) {
    for (const source::Column& column : info->columns) unused.erase(info->name + '.' + column.name);
  }
  for (const auto& [column, type] : unused) {
    problems.push_back(Format("column_types names {}, which no chosen table has", column));
  }
  return problems;
}

std::string LakeProblem(const catalog::Lake& lake, const std::string& mirror,
                        const Definition& definition, const source::TableInfo& info) {
  const Options options = Options::Parse(definition.options);
  const auto existing = lake.catalog.Load(LakeName(lake, options, info.schema, info.table));
  std::string problem = OwnershipProblem(mirror, existing.get());
  try {
    PartitioningOf(definition.Of(info.name), LakeSchema(info, options.own_columns, existing.get()),
                   existing.get(), lake.env.random);
  } catch (const Error& error) {
    if (problem.empty()) problem = error.what();
  }
  return problem;
}

CheckReport Judge(const source::Inspection& inspection, const Definition& definition) {
  const Options options = definition.ParseOptions();
  CheckReport report{.notices = inspection.notices};
  report.prerequisites.Add({kConnects});
  for (const source::Prerequisite& one : inspection.prerequisites.all())
    report.prerequisites.Add(one);
  CheckPatterns(definition, inspection.tables, report);
  for (const source::TableInfoPtr& info : inspection.tables) {
    report.tables.push_back({.name = info->name, .notices = info->notices});
    if (const std::string problem = ProblemOf(*info, options.own_columns); !problem.empty()) {
      report.tables.back().problems.push_back(problem);
    }
  }
  if (auto problems = CheckColumns(options, {}, inspection.tables); !problems.empty()) {
    report.prerequisites.Add({"The columns that are named exist", std::move(problems)});
  }
  return report;
}

CheckReport Judge(const source::Inspection& inspection, const Definition& definition,
                  const catalog::Lake& lake, const std::string& mirror) {
  CheckReport report = Judge(inspection, definition);
  for (size_t i = 0; i < inspection.tables.size(); ++i) {
    const std::string problem = LakeProblem(lake, mirror, definition, *inspection.tables[i]);
    if (!problem.empty()) report.tables[i].problems.push_back(problem);
  }
  source::Prerequisite named{"The tables that are named exist"};
  for (const auto& [table, settings] : definition.settings) {
    if (source::FindTable(inspection.tables, table)) continue;
    named.problems.push_back(Format("the source has no table {}", table));
  }
  if (!named.problems.empty()) report.prerequisites.Add(named);
  return report;
}

}  // namespace tarn::mirror
