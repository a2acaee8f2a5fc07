#pragma once

#include <string>
#include <vector>

#include "catalog/catalog.h"

namespace tarn::catalog {

inline std::vector<TableName> AllTables(const View& view) {
  std::vector<TableName> tables;
  for (const std::string& space : view.ListNamespaces()) {
    for (const std::string& name : view.ListTables(space)) tables.push_back({space, name});
  }
  return tables;
}

}  // namespace tarn::catalog
