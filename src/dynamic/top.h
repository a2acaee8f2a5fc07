#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dynamic/derive.h"

namespace tarn::dynamic {

// A query's last step with keys, if only maps follow it and the table keeps those keys. The table
// then holds that step's rows before, which need not be worked out again.
struct Top {
  const Step* step = nullptr;
  std::vector<const Step*> maps;              // The first to apply comes first.
  std::vector<std::optional<size_t>> stored;  // For each of its columns, the table's that has it.
  std::vector<size_t> keys;                   // The table's columns.
  // Whether each of its rows follows, as a rule, from the stored one and the rows that changed.
  bool folds = false;
};

std::optional<Top> FindTop(const engine::Plan& plan);

// The change of the whole query. `stored` is a query for the table's rows, of which it has about
// `stored_rows`. May throw NeedsFull.
Delta ChangeAtTop(Deriver& deriver, const Top& top, const std::string& stored, int64_t stored_rows);

}  // namespace tarn::dynamic
