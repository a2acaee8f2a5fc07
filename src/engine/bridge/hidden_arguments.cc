#include "engine/bridge/hidden_arguments.h"

#include <duckdb/function/scalar_macro_function.hpp>
#include <duckdb/function/table_macro_function.hpp>
#include <duckdb/parser/expression/columnref_expression.hpp>
#include <duckdb/parser/expression/comparison_expression.hpp>
#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/parser/expression/function_expression.hpp>
#include <duckdb/parser/expression/subquery_expression.hpp>
#include <duckdb/parser/parsed_data/create_macro_info.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/parser/parsed_data/create_view_info.hpp>
#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/parser/statement/copy_statement.hpp>
#include <duckdb/parser/statement/create_statement.hpp>
#include <duckdb/parser/statement/delete_statement.hpp>
#include <duckdb/parser/statement/explain_statement.hpp>
#include <duckdb/parser/statement/insert_statement.hpp>
#include <duckdb/parser/statement/merge_into_statement.hpp>
#include <duckdb/parser/statement/prepare_statement.hpp>
#include <duckdb/parser/statement/update_statement.hpp>
#include <duckdb/parser/tableref/showref.hpp>

#include "base/redact.h"

namespace tarn::engine {
namespace {

using duckdb::ColumnRefExpression;
using duckdb::ConstantExpression;
using ExpressionPtr = duckdb::unique_ptr<duckdb::ParsedExpression>;
using Class = duckdb::ExpressionClass;
using Iterator = duckdb::ParsedExpressionIterator;
using Kind = duckdb::StatementType;

template <typename Leaf>
class Hidden final : public Leaf {
 public:
  explicit Hidden(const Leaf& leaf) : Leaf(leaf) {}

  std::string ToString() const override { return "***"; }
  ExpressionPtr Copy() const override { return duckdb::make_uniq<Hidden>(*this); }
};

// A table function takes a name that is no column for a string.
void Hide(ExpressionPtr& value) {
  if (value->GetExpressionClass() == Class::CONSTANT) {
    value = duckdb::make_uniq<Hidden<ConstantExpression>>(value->Cast<ConstantExpression>());
  } else if (value->GetExpressionClass() == Class::COLUMN_REF) {
    value = duckdb::make_uniq<Hidden<ColumnRefExpression>>(value->Cast<ColumnRefExpression>());
  } else {
    Iterator::EnumerateChildren(*value, Hide);
  }
}

void HideIn(duckdb::FunctionExpression& call) {
  for (ExpressionPtr& argument : call.children) {
    if (argument->GetExpressionType() == duckdb::ExpressionType::COMPARE_EQUAL) {
      Hide(argument->Cast<duckdb::ComparisonExpression>().right);
    } else if (&argument != &call.children.front() || argument->HasAlias() ||
               MaskPasswords(argument->ToString()) != argument->ToString()) {
      Hide(argument);
    }
  }
}

// Finds the calls of one function. Any part of a statement may be absent.
class Finder {
 public:
  explicit Finder(const std::string& function) : function_(function) {}

  void Visit(duckdb::SQLStatement& parsed) {
    switch (parsed.type) {
      case Kind::SELECT_STATEMENT:
        return Visit(parsed.Cast<duckdb::SelectStatement>().node);
      case Kind::EXPLAIN_STATEMENT:
        return Visit(parsed.Cast<duckdb::ExplainStatement>().stmt);
      case Kind::PREPARE_STATEMENT:
        return Visit(parsed.Cast<duckdb::PrepareStatement>().statement);
      case Kind::COPY_STATEMENT:
        return Visit(parsed.Cast<duckdb::CopyStatement>().info->select_statement);
      case Kind::CREATE_STATEMENT:
        return Visit(*parsed.Cast<duckdb::CreateStatement>().info);
      default:
        return VisitWrite(parsed);
    }
  }

 private:
  void VisitWrite(duckdb::SQLStatement& parsed) {
    if (auto* insert = dynamic_cast<duckdb::InsertStatement*>(&parsed)) {
      VisitAll(insert->cte_map, insert->select_statement, insert->returning_list);
    } else if (auto* update = dynamic_cast<duckdb::UpdateStatement*>(&parsed)) {
      VisitAll(update->cte_map, update->set_info, update->from_table, update->returning_list);
    } else if (auto* erase = dynamic_cast<duckdb::DeleteStatement*>(&parsed)) {
      VisitAll(erase->cte_map, erase->using_clauses, erase->condition, erase->returning_list);
    } else if (auto* merge = dynamic_cast<duckdb::MergeIntoStatement*>(&parsed)) {
      VisitAll(merge->cte_map, merge->source, merge->join_condition, merge->returning_list);
      for (auto& [when, actions] : merge->actions) Visit(actions);
    }
  }

  void Visit(duckdb::CreateInfo& info) {
    if (auto* table = dynamic_cast<duckdb::CreateTableInfo*>(&info)) Visit(table->query);
    if (auto* view = dynamic_cast<duckdb::CreateViewInfo*>(&info)) Visit(view->query);
    if (auto* macro = dynamic_cast<duckdb::CreateMacroInfo*>(&info)) Visit(macro->macros);
  }

  void Visit(duckdb::MacroFunction& macro) {
    if (macro.type == duckdb::MacroType::TABLE_MACRO) {
      Visit(macro.Cast<duckdb::TableMacroFunction>().query_node);
    } else {
      Visit(macro.Cast<duckdb::ScalarMacroFunction>().expression);
    }
  }

  void Visit(duckdb::MergeIntoAction& action) {
    VisitAll(action.condition, action.update_info, action.expressions);
  }

  void Visit(duckdb::UpdateSetInfo& set) { VisitAll(set.expressions, set.condition); }

  void Visit(duckdb::CommonTableExpressionMap& with) {
    for (auto& [name, definition] : with.map) Visit(definition->query);
  }

  void Visit(duckdb::QueryNode& query) {
    Iterator::EnumerateQueryNodeChildren(
        query, [&](ExpressionPtr& child) { Visit(child); },
        [&](duckdb::TableRef& from) { VisitShown(from); });
  }

  void Visit(duckdb::TableRef& table) {
    Iterator::EnumerateTableRefChildren(
        table, [&](ExpressionPtr& child) { Visit(child); },
        [&](duckdb::TableRef& from) { VisitShown(from); });
  }

  void VisitShown(duckdb::TableRef& from) {
    if (auto* show = dynamic_cast<duckdb::ShowRef*>(&from)) Visit(show->query);
  }

  void Visit(duckdb::ParsedExpression& expression) {
    if (auto* query = dynamic_cast<duckdb::SubqueryExpression*>(&expression)) {
      Visit(query->subquery);
    }
    auto* call = dynamic_cast<duckdb::FunctionExpression*>(&expression);
    if (call != nullptr && duckdb::StringUtil::CIEquals(call->function_name, function_)) {
      HideIn(*call);
    }
    Iterator::EnumerateChildren(expression, [&](ExpressionPtr& child) { Visit(child); });
  }

  template <typename Part>
  void Visit(duckdb::unique_ptr<Part>& part) {
    if (part) Visit(*part);
  }

  template <typename Part>
  void Visit(duckdb::vector<Part>& parts) {
    for (Part& part : parts) Visit(part);
  }

  void VisitAll(auto&... parts) { (Visit(parts), ...); }

  const std::string& function_;
};

}  // namespace

void HideArguments(const std::string& function, duckdb::SQLStatement& parsed) {
  Finder(function).Visit(parsed);
}

}  // namespace tarn::engine
