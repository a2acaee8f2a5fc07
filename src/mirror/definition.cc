#include "mirror/definition.h"

namespace tarn::mirror {

const TableSettings& Definition::Of(const std::string& table) const {
  static const TableSettings none;
  const auto found = settings.find(table);
  return found == settings.end() ? none : found->second;
}

Options Definition::ParseOptions() const {
  Options parsed = Options::Parse(options);
  for (const auto& [table, own] : settings) {
    for (const std::string& column : own.excluded) parsed.types.excluded.Add(table, column);
  }
  return parsed;
}

source::Selection Definition::Select() const {
  const Options parsed = ParseOptions();
  return {tables, rules, parsed.types, parsed.publication, parsed.copy_lock};
}

}  // namespace tarn::mirror
