#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sql/context.h"

// CALL system.name(…). Names, order and result columns are Spark's.
namespace tarn::sql {

struct Parameter {
  std::string_view name;
  table::TypeKind kind = table::TypeKind::kString;
  bool required = true;
};

// The values of a call. One that is NULL is absent.
struct Arguments {
  std::map<std::string, table::Literal, std::less<>> values;
  bool dry_run = false;  // Check, and give the result, but change nothing.

  template <typename Value>
  std::optional<Value> Find(std::string_view name) const {
    const auto found = values.find(name);
    if (found == values.end()) return std::nullopt;
    return std::get<Value>(found->second);
  }
  // For required parameters.
  const std::string& Text(const std::string& name) const {
    return std::get<std::string>(values.at(name));
  }
  int64_t Number(const std::string& name) const { return std::get<int64_t>(values.at(name)); }
};

struct Procedure {
  std::string_view name;
  std::vector<Parameter> parameters;  // `dry_run` follows them.
  Columns result;
  Rows (*run)(Context& context, const Arguments& arguments);
};

std::vector<Procedure> HistoryProcedures();

}  // namespace tarn::sql
