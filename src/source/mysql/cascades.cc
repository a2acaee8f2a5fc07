#include "source/mysql/cascades.h"

#include <vector>

namespace tarn::source::mysql {

void AddCascades(Connection& connection, Cascades& cascades) {
  std::map<Name, std::map<std::pair<Name, std::string>, Cascade>> direct;
  for (const Row& row : connection.Query(R"(
      SELECT k.referenced_table_schema, k.referenced_table_name, k.table_schema, k.table_name,
             k.constraint_name, k.referenced_column_name,
             r.delete_rule IN ('CASCADE', 'SET NULL'), r.update_rule IN ('CASCADE', 'SET NULL')
      FROM information_schema.referential_constraints r
      JOIN information_schema.key_column_usage k USING (constraint_schema, constraint_name, table_name)
      WHERE k.referenced_table_name IS NOT NULL)")) {
    if (row[6] != "1" && row[7] != "1") continue;
    const Name child{row[2], row[3]};
    Cascade& cascade = direct[{row[0], row[1]}]
                           .try_emplace({child, row[4]}, child, row[4], row[6] == "1")
                           .first->second;
    if (row[7] == "1") cascade.on_update.insert(row[5]);
  }
  for (const auto& [parent, first_steps] : direct) {
    std::vector<Cascade> open;
    for (const auto& [key, cascade] : first_steps) open.push_back(cascade);
    for (std::set<Cascade> seen; !open.empty();) {
      const Cascade reached = open.back();
      open.pop_back();
      cascades[parent].insert(reached);
      const auto next_steps = direct.find(reached.child);
      if (!seen.insert(reached).second || next_steps == direct.end()) continue;
      for (const auto& [key, next] : next_steps->second) {
        open.push_back({next.child, next.constraint, reached.on_delete, reached.on_update});
      }
    }
  }
}

}  // namespace tarn::source::mysql
