#pragma once

#include <stop_token>
#include <string>

#include "dynamic/refresh.h"

namespace tarn::dynamic {

// Refreshes a dynamic table after those that it reads, all from one instant of the lake. Safe from
// any thread and between processes. An error names the table, and is kept in its record.
class Refresher {
 public:
  enum class Cause : uint8_t {
    kSchedule,  // It does nothing while the table, or one that it reads, is suspended.
    kUser,      // It reads such a one as it stands.
    kUserFull,
  };

  Refresher(const catalog::Lake& lake, engine::Engine& engine, NewScene new_scene,
            std::stop_token stop);

  void Run(const TableName& name, Cause cause) const;  // Nothing if it is not dynamic any more.
  // `define` must give the table the property that names the job `id`.
  void Create(const std::string& id, const Definition& definition, const Refresh::Define& define,
              const catalog::Precondition& precondition) const;

 private:
  class Pipeline;

  const catalog::Lake& lake_;
  engine::Engine& engine_;
  NewScene new_scene_;
  std::stop_token stop_;
};

}  // namespace tarn::dynamic
