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
  table::TypeKind kind = table::TypeKind::kString;  // A list or a map is read as one of strings.
  bool required = true;
};

// The values of a call. One that is NULL is absent.
struct Arguments {
  std::map<std::string, table::Literal, std::less<>> values;
  std::map<std::string, std::vector<std::string>, std::less<>> lists;
  std::map<std::string, std::map<std::string, std::string>, std::less<>> maps;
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

  // Empty if absent.
  std::vector<std::string> List(std::string_view name) const;
  std::map<std::string, std::string> Map(std::string_view name) const;

  bool Has(std::string_view name) const;
};

struct Procedure {
  std::string_view name;
  std::vector<Parameter> parameters;  // `dry_run` follows them, unless it is among them.
  Columns result;
  Rows (*run)(Context& context, const Arguments& arguments);
};

std::vector<Procedure> HistoryProcedures();
std::vector<Procedure> CleanupProcedures();
std::vector<Procedure> RewriteProcedures();

}  // namespace tarn::sql
