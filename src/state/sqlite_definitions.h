#pragma once

#include "db/connection.h"
#include "state/definitions.h"

namespace tarn::state {

// The table `tarn_definitions`. Both connections must outlive it.
class SqliteDefinitions final : public Definitions {
 public:
  SqliteDefinitions(db::Connection& reader, db::Connection& writer)
      : reader_(reader), writer_(writer) {}

  DefinitionMap Read() override;
  void Edit(const std::function<void(DefinitionMap&)>& edit) override;

 private:
  db::Connection& reader_;
  db::Connection& writer_;
};

}  // namespace tarn::state
