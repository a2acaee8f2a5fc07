#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "source/prerequisite.h"
#include "source/source.h"

namespace tarn::source {

// Whether a copy locks its tables for a moment, where the source has no other exact snapshot.
enum class CopyLock : uint8_t { kAuto, kAlways, kNever };

// What a mirror takes from its source.
struct Selection {
  std::vector<std::string> patterns;  // None means all of the database.
  std::vector<Rule> rules;            // They come after the patterns.
  TypeOptions types;
  std::string publication;  // One that an administrator made. Empty: the mirror makes its own.
  CopyLock copy_lock = CopyLock::kAuto;
};

struct Inspection {
  Prerequisites prerequisites;  // Of the server and the user.
  std::vector<std::string> notices;
  std::vector<TableInfoPtr> tables;
};

// The way to one database. Making it opens no connection.
class Connector {
 public:
  virtual ~Connector() = default;

  virtual std::string Display() const = 0;  // Holds no secret.
  virtual std::string database() const = 0;
  virtual std::string default_schema() const = 0;  // For a pattern that names none.

  // Whether a new mirror could start. It changes nothing.
  virtual Inspection Inspect(const Selection& selection) const = 0;
  // What the source keeps for a mirror that is not running. Absent if it keeps nothing for it.
  virtual std::optional<Retention> Measure(const std::string& log_name,
                                           const std::stop_token& stop) const = 0;
  // `log_name` is unique to the mirror: at most 63 lower-case letters, digits and underscores.
  virtual std::unique_ptr<Source> Connect(const std::string& log_name, const Selection& selection,
                                          arrow::MemoryPool* pool,
                                          const std::stop_token& stop) const = 0;
};

// Chooses by the URL's scheme. An error repeats nothing of the URL, which may hold a password.
std::unique_ptr<Connector> MakeConnector(const std::string& url);

}  // namespace tarn::source
