#pragma once

#include <map>
#include <optional>
#include <string>

#include "queue/plan.h"
#include "sql/statement_tables.h"
#include "sql/stored.h"

// A queue is stored as a linked table of plain files, and a materialized view as a view.
namespace tarn::sql {

// These leave out definitions that cannot be read, which must stay droppable.
std::map<TableName, Link> ListQueues(const state::DefinitionMap& all);
std::map<TableName, StoredView> ListFeeds(const state::DefinitionMap& all);
std::optional<Feed> FindFeed(const state::DefinitionMap& all, const Object& object);
std::optional<Link> FindQueue(Transaction& transaction, const Object& object);  // With its secrets.

// All of it but its targets and the way to them. Throws for what could never work.
queue::Plan ToPlan(StatementTables& tables, const TableName& name, const Link& link);

// The statement that adds the rows of a view's query to its target.
std::string InsertStatement(const TableName& target, const std::string& query);
// For on_overwrite = 'replace': `_path` or `_file`, whichever `columns` have to tell files apart.
std::string FileColumn(const queue::Plan& plan, const std::vector<std::string>& columns,
                       bool other_queue);
bool HasOtherQueue(const state::DefinitionMap& all, const Feed& feed);  // Its target.

}  // namespace tarn::sql
