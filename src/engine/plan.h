#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/stored_table.h"

// A query as a tree of steps, without DuckDB's types, and a way to run one step on other rows.
namespace tarn::engine {

// How an aggregate follows from its value before a change, and from the rows that came and went.
enum class Fold : uint8_t { kNone, kRows, kCount, kSum, kMin, kMax };

struct Step {
  enum class Kind : uint8_t {
    kScan,
    kConstant,  // It reads no table.
    kMap,       // Each row gives rows of its own, as in filters and projections.
    kUnion,     // UNION ALL.
    kInnerJoin,
    kLeftJoin,
    kDistinct,
    kGroup,   // Its columns are its keys, and then its aggregates.
    kWindow,  // Its columns are its child's, and then row numbers within each key.
  };
  struct Column {
    std::string type;  // In DuckDB's SQL.
    bool nested = false;
    // Of a kMap: the child's column that it repeats, perhaps as a number of another width.
    // Of a kScan: the table's column. Absent for any other.
    std::optional<size_t> source;
  };

  Kind kind = Kind::kScan;
  size_t number = 0;  // For PlanPart. A step that is used twice appears twice.
  std::vector<Step> children;
  std::vector<Column> columns;

  size_t input = 0;          // Of a kScan: its place in Plan::inputs.
  bool filters = false;      // A kMap may give nothing for a row.
  std::vector<Column> keys;  // Of the last three kinds. A source is among the step's own columns.
  std::vector<Fold> folds;   // Of a kGroup, for each aggregate.
  // Its result depends on the order in which rows arrive, as with ties and sums of floats.
  bool fickle = false;
};

struct Plan {
  struct Input {
    StoredTable source;
    std::vector<size_t> columns;  // Those that this scan reads.
  };

  std::vector<table::Field> columns;  // As a table would store them. They have no ids.
  std::vector<bool> lossless;         // For each: whether that keeps its values as they are.
  std::vector<Input> inputs;          // One for each scan of a stored table.
  // Whether its result can change while those stay the same, as with now() and plain files.
  bool drifts = false;
  std::optional<Step> root;  // Absent if it drifts, or has a step of any other kind.
  std::string obstacle;      // What that is, such as "it has LIMIT".
};

// One step of `query`, over the rows of other queries in place of its children's. It is no kScan,
// kUnion or kDistinct. All of them have the columns c0, c1 and so on.
struct PlanPart {
  enum class Form : uint8_t {
    kItself,
    kRepeatable,  // A fickle step takes its rows in the order of their values.
    kMatches,     // Of a join: at least those left rows that have a match, each once.
    // Of a kGroup or kWindow: the child's columns, then the keys, and then for each aggregate its
    // argument, which is NULL in the rows that it leaves out.
    kOperands,
  };

  std::string query;
  size_t step = 0;
  Form form = Form::kItself;
  std::vector<std::string> children;
};

std::string PartSql(size_t number);  // A query for the rows of Tables::Part(number).

}  // namespace tarn::engine
