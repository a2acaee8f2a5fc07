#pragma once

#include <cstdint>
#include <exception>
#include <stop_token>
#include <string>
#include <vector>

#include "catalog/lake.h"
#include "queue/ledger.h"
#include "queue/plan.h"

namespace tarn::queue {

struct Outdated : std::exception {};  // The plan of a pass is.

// One look for files, and what came of it. After an exception it must not be used again.
struct Pass {
  void Store() { ledger.Store(lease); }
  void CheckPlan() const {
    if (plan.outdated()) throw Outdated();
  }
  Instant Now() const { return lake.env.clock.Now(); }

  const catalog::Lake& lake;
  const std::string& id;
  const Plan& plan;
  state::Lease& lease;
  std::stop_token stop;
  bool eager = false;  // A file that waits is due at once.
  Ledger ledger{lake.state, id};

  int64_t loaded = 0;
  int64_t failed = 0;   // Files that were given up.
  int64_t tried = 0;    // Attempts at files, whatever came of them.
  int64_t waiting = 0;  // Files left for a later pass.
  std::string trouble;  // What went wrong with the store, if that stopped only part of the work.
};

// loader.cc

// Finishes or gives up the batch that an earlier pass left open. Call it before Load().
void Recover(Pass& pass);
// Loads these files, as one commit unless some fail. Afterwards each has a stored record.
void Load(Pass& pass, std::vector<Record> files);

// afterwards.cc: deletes, moves or tags the loaded files for which that is still to do.
void ActOnLoaded(Pass& pass);

// finder.cc: lists the files, loads those that are due, and forgets those that are long gone.
void FindAndLoad(Pass& pass);

}  // namespace tarn::queue
