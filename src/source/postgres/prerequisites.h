#pragma once

#include <string>
#include <vector>

#include "source/postgres/connection.h"

namespace tarn::source::postgres {

// What keeps the server or the user from replicating at all, each with its remedy.
std::vector<std::string> CheckServer(Connection& connection);
// What else a mirror needs that has no slot or publication yet.
std::vector<std::string> CheckRoom(Connection& connection, bool makes_publication);
// Of a publication that an administrator made. Empty if it will do.
std::string CheckBorrowed(Connection& connection, const std::string& publication);

}  // namespace tarn::source::postgres
