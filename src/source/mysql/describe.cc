#include "source/mysql/describe.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"

namespace tarn::source::mysql {
namespace {

struct Listed {
  std::string engine;
  Shape shape;
  std::set<std::string> unreadable;
  bool hides_key = false;
};

std::map<Name, Listed> ListTables(Connection& connection, const Patterns& patterns) {
  std::map<Name, Listed> tables;
  for (const Row& row :
       connection.Query("SELECT table_schema, table_name, engine FROM information_schema.tables "
                        "WHERE table_type = 'BASE TABLE' "
                        "AND table_schema NOT IN ('mysql', 'sys', 'performance_schema', "
                        "'information_schema')")) {
    const Name name{row[0], row[1]};
    if (patterns.Match(name.schema, name.table)) tables[name] = {row[2], {name}};
  }
  return tables;
}

std::string ListSchemas(const std::map<Name, Listed>& tables) {
  std::set<std::string> schemas;
  for (const auto& [name, table] : tables) schemas.insert(QuoteText(name.schema));
  std::string list = "''";
  for (const std::string& schema : schemas) list += ", " + schema;
  return list;
}

void ReadColumns(Connection& connection, std::map<Name, Listed>& tables) {
  for (const Row& row : connection.Query(
           Format("SELECT table_schema, table_name, column_name, column_type, column_key, extra, "
                  "privileges FROM information_schema.columns WHERE table_schema IN ({}) "
                  "ORDER BY ordinal_position",
                  ListSchemas(tables)))) {
    const auto table = tables.find({row[0], row[1]});
    if (table == tables.end()) continue;
    const auto says = [&](const char* words) { return row[5].find(words) != std::string::npos; };
    const std::vector<Token> tokens = Tokenize(row[3], {});
    Cursor type(tokens);
    ShapeColumn column{row[2], ReadType(type, {}), row[4] == "PRI", says("auto_increment")};
    if (says("VIRTUAL GENERATED")) column.generated = 'v';
    if (says("STORED GENERATED")) column.generated = 's';
    table->second.shape.columns.push_back(std::move(column));
    if (row[6].find("select") == std::string::npos) table->second.unreadable.insert(row[2]);
  }
}

// A user with grants on single columns is not shown the others, even if they are part of the key.
void FindHiddenKeys(Connection& connection, std::map<Name, Listed>& tables) {
  for (const Row& row : connection.Query(
           Format("SELECT table_schema, table_name, COUNT(*) FROM information_schema.statistics "
                  "WHERE index_name = 'PRIMARY' AND table_schema IN ({}) GROUP BY 1, 2",
                  ListSchemas(tables)))) {
    const auto table = tables.find({row[0], row[1]});
    if (table == tables.end()) continue;
    const int64_t seen = std::ranges::count_if(table->second.shape.columns, &ShapeColumn::key);
    table->second.hides_key = seen > 0 && seen < ToInteger(row[2]);
  }
}

std::string FindProblem(const Listed& listed, const Table& table, const Settings& settings) {
  if (const std::string name = table.schema + table.table;
      settings["lower_case_table_names"] == "2" && name != ToLower(name)) {
    return "with lower_case_table_names = 2 the log does not keep the capitals of its name; rename "
           "it in lower case, or leave it out with --tables";
  }
  if (listed.hides_key || std::ranges::any_of(table.columns, [&](auto& c) {
        return listed.unreadable.contains(c.name);
      })) {
    return Format(
        "it cannot be read, for want of a privilege; run GRANT SELECT ON {} TO the mirror's user",
        listed.shape.name.ForSql());
  }
  if (listed.engine == "InnoDB") return table.problem;
  return Format(
      "its engine, {}, gives no consistent copy; run ALTER TABLE {} ENGINE = InnoDB, or leave "
      "it out with --tables",
      listed.engine, listed.shape.name.ForSql());
}

}  // namespace

std::vector<TableInfoPtr> DescribeTables(Connection& connection, const Settings& settings,
                                         const Patterns& patterns, const TypeOptions& options,
                                         const Cascades& cascades, const LogFilter* filter) {
  std::map<Name, Listed> listed = ListTables(connection, patterns);
  ReadColumns(connection, listed);
  FindHiddenKeys(connection, listed);
  std::map<Name, std::set<std::string>> constraints;
  for (const auto& [parent, started] : cascades) {
    if (settings.logs_cascades()) break;
    for (const Cascade& cascade : started) constraints[cascade.child].insert(cascade.constraint);
  }
  std::vector<TableInfoPtr> tables;
  for (const auto& [name, one] : listed) {
    if (one.shape.columns.empty()) continue;  // It has just been dropped.
    const std::shared_ptr<Table> table = MakeTable(name, one.shape, options);
    table->problem = FindProblem(one, *table, settings);
    if (filter != nullptr && table->problem.empty())
      table->problem = filter->ProblemOf(name.schema);
    for (const std::string& constraint : constraints[name]) {
      table->notices.push_back(
          Format("its foreign key {} changes rows in a way that MySQL does not log, so the table "
                 "is copied again after each such change of its parent, and may be out of date "
                 "until then",
                 constraint));
    }
    tables.push_back(table);
  }
  std::ranges::sort(tables, {}, &TableInfo::name);
  return tables;
}

}  // namespace tarn::source::mysql
