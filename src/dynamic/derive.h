#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "dynamic/input_change.h"
#include "dynamic/rows.h"

namespace tarn::dynamic {

using engine::Step;

// Inputs of fewer rows than this, together, are cheap however they are refreshed.
inline constexpr int64_t kFewRows = 20'000;

// Works out the rows of a query's steps, and how they have changed, from those of its inputs.
// What it gives for the rows before is exactly what it gave for the rows now, last time.
class Deriver {
 public:
  enum class When : uint8_t { kBefore, kNow };

  // `changes` has one for each input that has changed, by its place. `plan` has a root. A fickle
  // step is made repeatable, unless it is `free`: nothing rests on its rows before.
  Deriver(Workbench& bench, std::string query, const engine::Plan& plan,
          std::map<size_t, InputChange> changes, const Step* free);

  Workbench& bench() const { return bench_; }
  int64_t input_rows() const { return input_rows_; }
  bool NeedsOrder(const Step& step) const;  // Whether it makes any of `step` repeatable.

  std::string Rows(const Step& step, When when);
  Delta Change(const Step& step, bool joined = false);  // May throw NeedsFull.
  std::string Apply(const Step& step, std::vector<std::string> children);

  // For a step with keys, given rows of its child: those, and then its keys and arguments.
  std::string Operands(const Step& step, const std::string& rows);
  Keys KeysOf(const Step& step, const Delta& of_child);
  Keys KeysIn(const Step& step, const std::string& keys);
  std::string Recompute(const Step& step, const Keys& keys, When when);  // Its rows for those.

 private:
  std::string Scan(const Step& step, const std::shared_ptr<const table::Table>& table);
  Delta ChangeOfScan(const Step& step, bool joined);
  Delta ChangeOfJoin(const Step& step);

  Workbench& bench_;
  std::string query_;
  const engine::Plan& plan_;
  std::map<size_t, InputChange> changes_;
  const Step* free_;
  int64_t input_rows_ = 0;
  std::map<size_t, Delta> scans_;  // By input.
};

}  // namespace tarn::dynamic
