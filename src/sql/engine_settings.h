#pragma once

#include <map>
#include <optional>
#include <string>

#include "engine/engine.h"
#include "sql/settings.h"

namespace tarn::sql {

// Changes DuckDB's settings, for good or for a while.
class EngineSettings {
 public:
  explicit EngineSettings(engine::Session& session) : session_(session) {}

  void Set(const EngineSetting& setting, engine::Tables& tables);
  void Override(const EngineSetting& setting, engine::Tables& tables);  // Until Restore().
  // If it is interrupted, or the transaction has failed, it leaves the work to a later call.
  void Restore(engine::Tables& tables);

 private:
  using Value = std::optional<std::string>;
  struct Restored {
    Value given;
    Value shown;
  };

  Value Read(const std::string& name, engine::Tables& tables);
  void Write(const std::string& name, const Value& value, engine::Tables& tables);

  engine::Session& session_;
  std::map<std::string, Value> initial_;
  std::map<std::string, Value> overridden_;
  // DuckDB rounds sizes down to show them, so restoring what it shows would shrink them each time.
  std::map<std::string, Restored> restored_;
};

}  // namespace tarn::sql
