#include "engine/bridge/view_entry.h"

#include <duckdb/catalog/catalog_entry/view_catalog_entry.hpp>
#include <duckdb/parser/expression/subquery_expression.hpp>
#include <duckdb/parser/parsed_data/create_view_info.hpp>
#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/parser/tableref.hpp>

#include "base/log.h"
#include "engine/bridge/errors.h"

namespace tarn::engine {
namespace {

using Iterator = duckdb::ParsedExpressionIterator;
using ExpressionPtr = duckdb::unique_ptr<duckdb::ParsedExpression>;

// An offset in a view's text would be taken for one in the statement that uses the view.
void ForgetOffsets(duckdb::QueryNode& query) {
  const std::function<void(ExpressionPtr&)> forget = [&](ExpressionPtr& expression) {
    expression->SetQueryLocation({});
    if (expression->GetExpressionClass() == duckdb::ExpressionClass::SUBQUERY) {
      ForgetOffsets(*expression->Cast<duckdb::SubqueryExpression>().subquery->node);
    }
    Iterator::EnumerateChildren(*expression, forget);
  };
  Iterator::EnumerateQueryNodeChildren(query, forget,
                                       [](duckdb::TableRef& from) { from.query_location = {}; });
}

class ListedView : public duckdb::ViewCatalogEntry {
 public:
  using ViewCatalogEntry::ViewCatalogEntry;

  void BindView(duckdb::ClientContext& context, duckdb::BindViewAction action) override {
    try {
      ViewCatalogEntry::BindView(context, action);
    } catch (const std::exception& exception) {
      const Failure failure = Describe(exception, "");
      if (failure.code == Code::kUnavailable || failure.code == Code::kCancelled) throw;
      log::Warning(
          Format("the columns of {}.{} are not listed: {}", schema.name, name, failure.message));
      UpdateBinding({}, {});
    }
  }
};

}  // namespace

std::unique_ptr<duckdb::CatalogEntry> MakeViewEntry(duckdb::SchemaCatalogEntry& space,
                                                    const std::string& name, const View& view,
                                                    bool listed) {
  duckdb::CreateViewInfo info(space, name);
  try {
    info.query = duckdb::CreateViewInfo::ParseSelect(view.query);
    ForgetOffsets(*info.query->node);
  } catch (const std::exception& exception) {
    throw Error(Code::kInvalid, "the view {}.{} is broken; replace or drop it: {}", space.name,
                name, Describe(exception, view.query).message);
  }
  info.sql = view.query;
  info.aliases.assign(view.columns.begin(), view.columns.end());
  if (!view.comment.empty()) info.comment = duckdb::Value(view.comment);
  if (listed) return std::make_unique<ListedView>(space.catalog, space, info);
  return std::make_unique<duckdb::ViewCatalogEntry>(space.catalog, space, info);
}

std::unique_ptr<duckdb::CatalogEntry> MakeBareEntry(duckdb::SchemaCatalogEntry& space,
                                                    const std::string& name) {
  duckdb::CreateViewInfo info(space, name);
  return std::make_unique<duckdb::ViewCatalogEntry>(space.catalog, space, info);
}

}  // namespace tarn::engine
