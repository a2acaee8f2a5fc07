#include "iceberg/must_match.h"

#include <algorithm>

#include "iceberg/partition_filter.h"
#include "table/table.h"

namespace tarn::iceberg {
namespace {

using table::Literal;
using table::Predicate;
using Op = Predicate::Op;

// Every row meets a condition if no row can fail it. So the proof rests on the rules of pruning,
// and shares all their caution.
class Prover {
 public:
  Prover(const table::Schema& schema, const PartitionSpec& spec, const table::DataFile& file)
      : schema_(schema), spec_(spec), file_(file) {}

  bool AllMeet(const Predicate& filter) const {
    const auto all_meet = [&](const Predicate& child) { return AllMeet(child); };
    switch (filter.op) {
      case Op::kTrue:
        return true;
      case Op::kFalse:
        return false;
      case Op::kAnd:
        return std::ranges::all_of(filter.children, all_meet);
      case Op::kOr:
        return std::ranges::any_of(filter.children, all_meet);
      case Op::kIsNull:
        return NoneMeets({.op = Op::kNotNull, .field = filter.field});
      default:
        if (!NoneMeets({.op = Op::kIsNull, .field = filter.field})) return false;
        return filter.op == Op::kNotNull ||
               std::ranges::any_of(filter.values,
                                   [&](const Literal& value) { return AllCompare(filter, value); });
    }
  }

 private:
  // Of a column with no NULL.
  bool AllCompare(const Predicate& filter, const Literal& value) const {
    const auto none = [&](Op op) {
      return NoneMeets({.op = op, .field = filter.field, .values = {value}});
    };
    switch (filter.op) {
      case Op::kNe:
        return none(Op::kEq);
      case Op::kLt:
        return none(Op::kGe);
      case Op::kLe:
        return none(Op::kGt);
      case Op::kGt:
        return none(Op::kLe);
      case Op::kGe:
        return none(Op::kLt);
      default:
        return none(Op::kLt) && none(Op::kGt);
    }
  }

  bool NoneMeets(const Predicate& condition) const {
    const table::Field* column = table::FindColumn(schema_.fields, condition.field);
    if (column == nullptr) return false;
    for (size_t i = 0; i < spec_.fields.size(); ++i) {
      const PartitionField& field = spec_.fields[i];
      if (field.source_id != column->id) continue;
      if (!PartitionValueMayMatch(condition, column->type, field, file_.partition.at(i))) {
        return true;
      }
    }
    return !table::MayMatch(condition, schema_, file_);
  }

  const table::Schema& schema_;
  const PartitionSpec& spec_;
  const table::DataFile& file_;
};

}  // namespace

bool MustMatch(const Predicate& filter, const table::Schema& schema, const PartitionSpec& spec,
               const table::DataFile& file) {
  return Prover(schema, spec, file).AllMeet(filter);
}

}  // namespace tarn::iceberg
