#include "engine/bridge/adapt.h"

#include <algorithm>
#include <duckdb/main/client_context.hpp>
#include <duckdb/parser/expression/case_expression.hpp>
#include <duckdb/parser/expression/columnref_expression.hpp>
#include <duckdb/parser/expression/comparison_expression.hpp>
#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/parser/expression/function_expression.hpp>
#include <duckdb/parser/expression/star_expression.hpp>
#include <duckdb/parser/query_node/select_node.hpp>
#include <duckdb/parser/statement/explain_statement.hpp>
#include <duckdb/parser/statement/merge_into_statement.hpp>
#include <duckdb/parser/statement/prepare_statement.hpp>
#include <duckdb/parser/statement/update_statement.hpp>
#include <duckdb/parser/tableref/basetableref.hpp>
#include <duckdb/parser/tableref/showref.hpp>
#include <duckdb/parser/tableref/table_function_ref.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/planner.hpp>

#include "base/text.h"
#include "dialect/tokenizer.h"
#include "engine/bridge/assignments.h"
#include "engine/bridge/errors.h"
#include "engine/bridge/faulty_optimizer.h"
#include "engine/bridge/hidden_arguments.h"
#include "engine/bridge/statement.h"
#include "engine/bridge/table_entry.h"

namespace tarn::engine {
namespace {

using duckdb::ClientContext;
using duckdb::make_uniq;
using duckdb::TableCatalogEntry;
using Names = duckdb::vector<std::string>;
using From = duckdb::TableReferenceType;
using Kind = duckdb::StatementType;
using StatementPtr = duckdb::unique_ptr<duckdb::SQLStatement>;

// Whether `words`, in lower case, are consecutive tokens of `sql`. A name may be in quotes.
bool Spells(const std::string& sql, std::initializer_list<std::string_view> words) {
  if (ToLower(sql).find(*words.begin()) == std::string::npos) return false;
  const std::vector<dialect::Token> tokens = dialect::Tokenize(sql);
  const auto is = [](const dialect::Token& token, std::string_view word) {
    return token.name() ? ToLower(dialect::Unquote(token)) == word : token.Is(word);
  };
  return std::search(tokens.begin(), tokens.end(), words.begin(), words.end(), is) != tokens.end();
}

// Does nothing unless `from` names a table: the binder will say what is wrong with it.
void WithTable(ClientContext& context, const duckdb::TableRef& from,
               const std::function<void(const duckdb::BaseTableRef&, TableCatalogEntry&)>& work) {
  if (from.type != From::BASE_TABLE) return;
  const auto& name = from.Cast<duckdb::BaseTableRef>();
  if (name.at_clause) return;
  context.RunFunctionInTransaction([&] {
    std::string catalog = name.catalog_name;
    std::string space = name.schema_name;
    duckdb::Binder::BindSchemaOrCatalog(context, catalog, space);
    const duckdb::EntryLookupInfo lookup(duckdb::CatalogType::TABLE_ENTRY, name.table_name);
    auto entry = duckdb::Catalog::GetEntry(context, catalog, space, lookup,
                                           duckdb::OnEntryNotFound::RETURN_NULL);
    if (!entry || entry->type != duckdb::CatalogType::TABLE_ENTRY) return;
    GuardedBind([&] { work(name, entry->Cast<TableCatalogEntry>()); });
  });
}

void ExpandTargets(ClientContext& context, const duckdb::TableRef& from,
                   duckdb::UpdateSetInfo& set) {
  if (!HasJoinedTarget(set)) return;
  WithTable(context, from,
            [&](const auto& name, const auto& table) { ExpandJoinedTargets(name, table, set); });
}

// `UPDATE SET *` or `INSERT *`. Only the text tells these from BY POSITION.
bool IsStar(const std::string& sql, const duckdb::MergeIntoAction& action) {
  if (action.column_order != duckdb::InsertColumnOrder::INSERT_BY_POSITION) return false;
  if (action.action_type == duckdb::MergeActionType::MERGE_UPDATE) {
    return !action.update_info && !Spells(sql, {"update", "by", "position"});
  }
  return action.action_type == duckdb::MergeActionType::MERGE_INSERT && !action.default_values &&
         action.expressions.empty() && action.insert_columns.empty() &&
         !Spells(sql, {"insert", "by", "position"});
}

Names SourceColumns(ClientContext& context, duckdb::MergeIntoStatement& merge) {
  auto node = make_uniq<duckdb::SelectNode>();
  node->select_list.push_back(make_uniq<duckdb::StarExpression>());
  node->from_table = merge.source->Copy();
  node->cte_map = merge.cte_map.Copy();
  auto select = make_uniq<duckdb::SelectStatement>();
  select->node = std::move(node);
  duckdb::Planner planner(context);
  planner.CreatePlan(duckdb::unique_ptr<duckdb::SQLStatement>(std::move(select)));
  return planner.names;
}

// False means by position, which must not put a column's values into another column.
bool GoesByName(const Names& source, const TableCatalogEntry& table) {
  const Names columns = table.GetColumns().GetColumnNames();
  const duckdb::case_insensitive_set_t given(source.begin(), source.end());
  const auto missing =
      std::ranges::find_if(columns, [&](const std::string& name) { return !given.contains(name); });
  if (missing == columns.end()) return true;
  for (size_t i = 0; i < source.size(); ++i) {
    const bool in_place = i < columns.size() && duckdb::StringUtil::CIEquals(source[i], columns[i]);
    if (in_place || !table.ColumnExists(source[i])) continue;
    throw Error(Code::kInvalid,
                "cannot merge into {}.{} with *: the source has no column \"{}\" to match by name, "
                "and its \"{}\" is out of place to match by position; name the source's columns as "
                "the table's, or list them",
                table.schema.name, table.name, *missing, source[i]);
  }
  return false;
}

// What qualifies the columns of `source`. Empty for a join, which has no one name.
std::string NameSource(duckdb::TableRef& source) {
  if (source.type == From::JOIN) return "";
  if (!source.alias.empty()) return source.alias;
  if (source.type == From::BASE_TABLE) return source.Cast<duckdb::BaseTableRef>().table_name;
  source.alias = "unnamed_subquery";
  if (source.type == From::TABLE_FUNCTION) {
    const auto& call = *source.Cast<duckdb::TableFunctionRef>().function;
    source.alias = call.Cast<duckdb::FunctionExpression>().function_name;
  }
  return source.alias;
}

void MatchByName(const std::string& source, const TableCatalogEntry& table,
                 duckdb::MergeIntoAction& action) {
  if (source.empty()) {
    action.column_order = duckdb::InsertColumnOrder::INSERT_BY_NAME;
    return;
  }
  const bool update = action.action_type == duckdb::MergeActionType::MERGE_UPDATE;
  if (update) action.update_info = make_uniq<duckdb::UpdateSetInfo>();
  auto& columns = update ? action.update_info->columns : action.insert_columns;
  auto& values = update ? action.update_info->expressions : action.expressions;
  columns = table.GetColumns().GetColumnNames();
  for (const std::string& column : columns) {
    values.push_back(make_uniq<duckdb::ColumnRefExpression>(column, source));
  }
}

// As Spark does. DuckDB can plan few of them, and then says only that it has lost the target.
void RefuseSubqueryInOn(ClientContext& context, const duckdb::MergeIntoStatement& merge) {
  if (!merge.join_condition || !merge.join_condition->HasSubquery()) return;
  WithTable(context, *merge.target, [](const auto& /*name*/, const TableCatalogEntry& table) {
    if (LakeSchema(table) == nullptr) return;
    throw Error(Code::kUnsupported,
                "cannot merge into {}.{}: ON may not hold a subquery; move it into the source, or "
                "into a WHEN condition",
                table.schema.name, table.name);
  });
}

// DuckDB's stars go by position, and Spark's by name.
void AdaptMerge(ClientContext& context, const std::string& sql, duckdb::MergeIntoStatement& merge) {
  std::vector<duckdb::MergeIntoAction*> stars;
  for (auto& [when, actions] : merge.actions) {
    for (auto& action : actions) {
      if (action->update_info) ExpandTargets(context, *merge.target, *action->update_info);
      if (IsStar(sql, *action)) stars.push_back(action.get());
    }
  }
  if (stars.empty()) return;
  WithTable(context, *merge.target, [&](const auto& /*name*/, const TableCatalogEntry& table) {
    if (LakeSchema(table) == nullptr || !GoesByName(SourceColumns(context, merge), table)) return;
    const std::string source = NameSource(*merge.source);
    for (duckdb::MergeIntoAction* star : stars) MatchByName(source, table, *star);
  });
}

void RefuseOnConflict(ClientContext& context, const duckdb::InsertStatement& insert) {
  if (!insert.on_conflict_info || !insert.table_ref) return;
  WithTable(context, *insert.table_ref, [](const auto& /*name*/, const TableCatalogEntry& table) {
    if (LakeSchema(table) == nullptr) return;
    throw Error(Code::kUnsupported,
                "{}.{} has no unique key for ON CONFLICT, OR REPLACE or OR IGNORE; use MERGE INTO",
                table.schema.name, table.name);
  });
}

// DESCRIBE has no column for comments, and leaves `extra` empty.
void ShowComments(const TableCatalogEntry& table, duckdb::SelectNode& describe) {
  auto comment = make_uniq<duckdb::CaseExpression>();
  for (const duckdb::ColumnDefinition& column : table.GetColumns().Logical()) {
    if (column.Comment().IsNull()) continue;
    duckdb::CaseCheck& check = comment->case_checks.emplace_back();
    check.when_expr = make_uniq<duckdb::ComparisonExpression>(
        duckdb::ExpressionType::COMPARE_EQUAL,
        make_uniq<duckdb::ColumnRefExpression>("column_name"),
        make_uniq<duckdb::ConstantExpression>(duckdb::Value(column.Name())));
    check.then_expr = make_uniq<duckdb::ConstantExpression>(column.Comment());
  }
  if (comment->case_checks.empty()) return;
  comment->else_expr = make_uniq<duckdb::ConstantExpression>(duckdb::Value());
  describe.select_list[0]->Cast<duckdb::StarExpression>().replace_list["extra"] =
      std::move(comment);
}

// Null unless `query` is `SELECT * FROM …`.
duckdb::SelectNode* AsSelectAll(duckdb::QueryNode* query) {
  if (query == nullptr || query->type != duckdb::QueryNodeType::SELECT_NODE) return nullptr;
  auto& select = query->Cast<duckdb::SelectNode>();
  const duckdb::StarExpression star;
  const bool all = select.select_list.size() == 1 && select.select_list[0]->Equals(star);
  return all && select.from_table && select.cte_map.map.empty() ? &select : nullptr;
}

void AdaptShow(ClientContext& context, duckdb::SelectStatement& statement) {
  duckdb::SelectNode* outer = AsSelectAll(statement.node.get());
  if (outer == nullptr || outer->from_table->type != From::SHOW_REF) return;
  const auto& show = outer->from_table->Cast<duckdb::ShowRef>();
  if (show.show_type == duckdb::ShowType::SHOW_FROM || ToLower(show.table_name) == "\"tables\"") {
    Statement::Of(context).names_only = !outer->where_clause && outer->modifiers.empty();
  }
  const duckdb::SelectNode* inner = AsSelectAll(show.query.get());
  if (inner == nullptr || show.show_type != duckdb::ShowType::DESCRIBE) return;
  WithTable(context, *inner->from_table, [&](const auto& /*name*/, const TableCatalogEntry& table) {
    if (LakeSchema(table) != nullptr) ShowComments(table, *outer);
  });
}

void AdaptInner(ClientContext& context, const std::string& sql, StatementPtr& statement) {
  KeepFaultyOptimizerOff(statement);
  duckdb::SQLStatement& parsed = *statement;
  if (parsed.type == Kind::EXPLAIN_STATEMENT) {
    AdaptInner(context, sql, parsed.Cast<duckdb::ExplainStatement>().stmt);
  } else if (parsed.type == Kind::PREPARE_STATEMENT) {
    AdaptInner(context, sql, parsed.Cast<duckdb::PrepareStatement>().statement);
  } else if (parsed.type == Kind::UPDATE_STATEMENT) {
    auto& update = parsed.Cast<duckdb::UpdateStatement>();
    ExpandTargets(context, *update.table, *update.set_info);
  } else if (parsed.type == Kind::MERGE_INTO_STATEMENT) {
    RefuseSubqueryInOn(context, parsed.Cast<duckdb::MergeIntoStatement>());
    AdaptMerge(context, sql, parsed.Cast<duckdb::MergeIntoStatement>());
  } else if (parsed.type == Kind::INSERT_STATEMENT) {
    RefuseOnConflict(context, parsed.Cast<duckdb::InsertStatement>());
  } else if (parsed.type == Kind::SELECT_STATEMENT) {
    AdaptShow(context, parsed.Cast<duckdb::SelectStatement>());
  }
}

}  // namespace

void Adapt(ClientContext& context, const EngineOptions& options, StatementPtr& parsed) {
  bool calls = false;
  for (const TableFunction& function : options.table_functions) {
    // The statements that a PIVOT stands for have no text.
    if (!parsed->query.empty() && !Spells(parsed->query, {ToLower(function.name), "("})) continue;
    if (function.takes_secrets) HideArguments(function.name, *parsed);
    calls = true;
  }
  const std::string sql = parsed->query;  // The statement may be replaced.
  AdaptInner(context, sql, parsed);
  // Profiles and logs quote the statement, and these arguments may be secrets.
  if (calls) parsed->query.clear();
}

}  // namespace tarn::engine
