#pragma once

#include <string>
#include <vector>

#include "dialect/commands.h"

namespace tarn::dialect {

// Adds a notice for each table property that `command` sets and Tarn does not follow.
void NoteIdleProperties(const Command& command, std::vector<std::string>& notices);

}  // namespace tarn::dialect
