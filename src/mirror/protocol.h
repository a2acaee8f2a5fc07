#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "iceberg/metadata.h"
#include "mirror/net_changes.h"
#include "mirror/records.h"

// The decisions of a mirror, with no I/O. docs/protocol.md explains them.
//
//   waiting -> copying -> streaming     Any phase goes back to waiting for a fresh copy,
//                                       and on to paused, failed or dropped.
//
// watermark  The position up to which every streaming table, and every spool, is complete.
// copy       One reading of a table's rows. Its id names its files, spool and key index.
// show       The commit that puts a copy, caught up, in place of the table's old rows.
// drift      A change that only the source's catalog tells of.
// reshape    A change of columns that is followed with no copy.
namespace tarn::mirror {

struct Step {
  enum class Action : uint8_t {
    kKeep,
    kShown,  // The copy's commit won, though the record never heard.
    kReshape,
    kCopy,
    kFail,
    kDrop,
  };
  Action action = Action::kKeep;
  std::string reason;
};

// One look at the source.
struct Observation {
  bool exists = false;
  std::string problem;
  source::Drift drift;
  source::Renames renames;
  std::string shape;
  std::string arrangement;
  std::string options;  // Those that decide whether a value fits.
};

// What to do with a table, given what the source now shows.
Step Decide(const TableRecord& record, const Observation& seen);

// Why the mirror may not write to `existing`, with the remedy. Empty if it may, or if that is null.
std::string OwnershipProblem(const std::string& mirror, const iceberg::Metadata* existing);

std::optional<Progress> ProgressOf(const iceberg::Metadata* table);

// At start-up: keeps a change of columns if its commit won, and otherwise takes it back.
void SettleReshaping(TableRecord& record, const iceberg::Metadata* table);

// What to do with a table at start-up, given what the lake holds. `table` is null if absent.
Step Recover(const TableRecord& record, const iceberg::Metadata* table);

using FinishedRanges = std::map<size_t, FinishedRange>;

// Absent until the copy has all its ranges. Otherwise the changes to apply to it; it may be shown
// at any position from `exact_from` on.
std::optional<Window> CatchUpWindow(const Copy& copy, const FinishedRanges& finished);

}  // namespace tarn::mirror
