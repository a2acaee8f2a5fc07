#pragma once

#include <exception>
#include <filesystem>
#include <stop_token>
#include <string>

#include "catalog/lake.h"
#include "mirror/memory_limits.h"
#include "mirror/options.h"
#include "mirror/records.h"

namespace tarn::maintenance {
class Autopilot;
}

namespace tarn::mirror {

class Outpost;

// What stays the same while a mirror runs.
struct Context {
  const catalog::Lake& lake;
  std::string name;
  Definition definition;
  Options options;
  Limits limits;
  std::stop_token stop;
  maintenance::Autopilot* autopilot = nullptr;
  state::Job job;  // As stored. A session ends when that changes.
  // It runs only to answer a verification, and so must mend nothing.
  bool verifying = false;
  Outpost* outpost = nullptr;
};

// Ends a session whose context is out of date.
struct Redefined : std::exception {};

// Each holds one entry for each live copy, named by its id.
inline std::filesystem::path SpoolFolder(const catalog::Lake& lake, const Definition& definition) {
  return lake.spool_folder() / definition.log_name;
}
inline std::filesystem::path IndexFolder(const catalog::Lake& lake, const Definition& definition) {
  return lake.cache_folder() / "index" / definition.log_name;
}

}  // namespace tarn::mirror
