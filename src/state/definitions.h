#pragma once

#include <compare>
#include <functional>
#include <map>
#include <string>

namespace tarn::state {

struct DefinitionKey {
  std::string kind;   // Such as "view".
  std::string space;  // Its namespace, or empty if its kind has none.
  std::string name;

  auto operator<=>(const DefinitionKey& other) const = default;
};

struct Definition {
  std::string text;    // Versioned JSON that the kind's own code reads. It holds no secret.
  std::string secret;  // Already sealed by secrets::Vault, or empty.

  bool operator==(const Definition& other) const = default;
};

using DefinitionMap = std::map<DefinitionKey, Definition>;

// What users define that is neither a table of the catalog nor a job. Safe from any thread and
// between processes.
class Definitions {
 public:
  virtual ~Definitions() = default;

  virtual DefinitionMap Read() = 0;  // At one instant.
  // Stores what `edit` makes of them, atomically and durably, or nothing if it throws. Every other
  // writer of the lake waits meanwhile.
  virtual void Edit(const std::function<void(DefinitionMap&)>& edit) = 0;
};

}  // namespace tarn::state
