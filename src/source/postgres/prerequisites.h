#pragma once

#include <string>

#include "source/postgres/connection.h"
#include "source/prerequisite.h"

namespace tarn::source::postgres {

// What the server and the user need to replicate at all.
Prerequisites CheckServer(Connection& connection);
// What else a mirror needs that has no slot or publication yet.
void CheckRoom(Connection& connection, bool makes_publication, Prerequisites& found);
// Of a publication that an administrator made. Empty if it will do.
std::string CheckBorrowed(Connection& connection, const std::string& publication);

}  // namespace tarn::source::postgres
