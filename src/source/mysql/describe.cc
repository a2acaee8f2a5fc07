#include "source/mysql/describe.h"

#include <algorithm>
#include <map>
#include <set>

namespace tarn::source::mysql {
namespace {

struct Listed {
  std::string engine;
  Shape shape;
  std::set<std::string> unreadable;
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

void ReadColumns(Connection& connection, std::map<Name, Listed>& tables) {
  std::set<std::string> schemas;
  for (const auto& [name, table] : tables) schemas.insert(QuoteText(name.schema));
  std::string list = "''";
  for (const std::string& schema : schemas) list += ", " + schema;
  for (const Row& row : connection.Query(Format(
           "SELECT table_schema, table_name, column_name, column_type, column_key, extra, "
           "privileges "
           "FROM information_schema.columns WHERE table_schema IN ({}) ORDER BY ordinal_position",
           list))) {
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

std::string FindProblem(const Listed& listed, const Table& table) {
  if (std::ranges::any_of(table.columns,
                          [&](auto& c) { return listed.unreadable.contains(c.name); })) {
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

std::vector<TableInfoPtr> DescribeTables(Connection& connection, const Patterns& patterns,
                                         const TypeOptions& options, const Cascades& cascades) {
  std::map<Name, Listed> listed = ListTables(connection, patterns);
  ReadColumns(connection, listed);
  std::map<Name, std::set<std::string>> constraints;
  for (const auto& [parent, started] : cascades) {
    for (const Cascade& cascade : started) constraints[cascade.child].insert(cascade.constraint);
  }
  std::vector<TableInfoPtr> tables;
  for (const auto& [name, one] : listed) {
    if (one.shape.columns.empty()) continue;  // It has just been dropped.
    const std::shared_ptr<Table> table = MakeTable(name, one.shape, options);
    table->problem = FindProblem(one, *table);
    for (const std::string& constraint : constraints[name]) {
      table->notices.push_back(
          Format("its foreign key {} changes rows in a way that MySQL does not log, so the table "
                 "is copied "
                 "again after each such change of its parent, and may be out of date until then",
                 constraint));
    }
    tables.push_back(table);
  }
  std::ranges::sort(tables, {}, &TableInfo::name);
  return tables;
}

}  // namespace tarn::source::mysql
