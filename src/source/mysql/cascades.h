#pragma once

#include <map>
#include <set>
#include <string>

#include "source/mysql/connection.h"
#include "source/mysql/shape.h"

namespace tarn::source::mysql {

// How a change of one table's rows may change another's, with no word in the log.
struct Cascade {
  Name child;
  std::string constraint;  // The child's own, even if others lie between.
  bool on_delete = false;
  std::set<std::string> on_update;  // The columns whose change does so.

  auto operator<=>(const Cascade& other) const = default;
};
using Cascades = std::map<Name, std::set<Cascade>>;  // By the table whose change starts them.

// Adds those of the foreign keys that the user can see. One that has been dropped stays, since the
// stream may be behind.
void AddCascades(Connection& connection, Cascades& cascades);

}  // namespace tarn::source::mysql
