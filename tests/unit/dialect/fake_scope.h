#pragma once

#include <set>

#include "dialect/commands.h"

namespace tarn::dialect {

// A lake with the tables default.t, app.logs, app.other and t.history, each (id, level, ts) and
// partitioned by level; the temporary table tmp; and another catalog, db.
class FakeScope : public Scope {
 public:
  std::optional<TableName> Resolve(const std::vector<std::string>& parts, bool for_new) override {
    if (parts.size() == 1 && parts[0] == "tmp" && !for_new) return std::nullopt;
    const auto space = ResolveNamespace({parts.begin(), parts.end() - 1});
    if (!space) return std::nullopt;
    return TableName{*space, parts.back()};
  }

  std::optional<std::string> ResolveNamespace(const std::vector<std::string>& parts) override {
    if (parts.empty()) return "default";
    if (parts.size() == 2 ? parts[0] != "tarn" : parts[0] == "db") return std::nullopt;
    return parts.back();
  }

  bool Exists(const TableName& name) override {
    return std::set<std::string>{"default.t", "app.logs", "app.other", "t.history"}.contains(
        name.space + "." + name.name);
  }

  iceberg::MetadataPtr Load(const TableName& name) override {
    if (!Exists(name)) return nullptr;
    using table::FieldId;
    using table::TypeKind;
    auto metadata = std::make_shared<iceberg::Metadata>();
    metadata->schemas.push_back(
        {.schema = {.fields = {{FieldId{1}, "id", {TypeKind::kLong}},
                               {FieldId{2}, "level", {TypeKind::kString}},
                               {FieldId{3}, "ts", {TypeKind::kTimestampTz}}}}});
    metadata->specs.push_back({.fields = {{FieldId{2}, FieldId{1000}, "level"}}});
    return metadata;
  }

  bool IsSetting(const std::string& name) override { return name.starts_with("spark.wap."); }

  // Knows whole numbers and plain strings.
  table::Literal Evaluate(const std::string& expression, const table::Type& type) override {
    if (type.kind != table::TypeKind::kString) return int64_t{std::atoll(expression.c_str())};
    return expression.size() < 2 ? "" : expression.substr(1, expression.size() - 2);
  }
};

inline Parsed ParseText(const std::string& sql) {
  FakeScope scope;
  return Parse({.text = sql}, scope);
}

template <typename Kind>
Kind ParseAs(const std::string& sql) {
  return std::get<Kind>(ParseText(sql).command);
}

}  // namespace tarn::dialect
