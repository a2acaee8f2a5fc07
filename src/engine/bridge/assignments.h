#pragma once

#include <string>
#include <utility>
#include <vector>

namespace duckdb {
class BaseTableRef;
class TableCatalogEntry;
class UpdateSetInfo;
}  // namespace duckdb

// Spark lets SET assign to `t.column` and to `column.member`. DuckDB's parser refuses both.
namespace tarn::engine {

// SQL in which each such target has become one quoted name.
class JoinedTargets {
 public:
  explicit JoinedTargets(const std::string& sql);

  const std::string& text() const { return ends_.empty() ? original_ : text_; }
  size_t OriginalOffset(size_t offset) const;

 private:
  const std::string& original_;
  std::string text_;
  std::vector<std::pair<size_t, size_t>> ends_;  // Of each target: in the text, in the original.
};

bool HasJoinedTarget(const duckdb::UpdateSetInfo& set);
// Turns them into assignments to whole columns of `table`, which `target` names.
void ExpandJoinedTargets(const duckdb::BaseTableRef& target, const duckdb::TableCatalogEntry& table,
                         duckdb::UpdateSetInfo& set);

}  // namespace tarn::engine
