#include "table/table.h"

#include <algorithm>

#include "table/contents.h"

namespace tarn::table {
namespace {

using Op = Predicate::Op;

bool MayCompare(Op op, const Contents& contents, const Literal& value) {
  const bool equal = op == Op::kEq || op == Op::kIn || op == Op::kLe || op == Op::kGe;
  const bool less = op == Op::kNe || op == Op::kLt || op == Op::kLe;
  const bool greater = op == Op::kNe || op == Op::kGt || op == Op::kGe;
  return (equal && contents.MayHoldEqual(value)) || (less && contents.MayHoldLess(value)) ||
         (greater && contents.MayHoldGreater(value));
}

bool ColumnMayMatch(const Predicate& filter, const Schema& schema, const DataFile& file) {
  const Field* field = FindColumn(schema.fields, filter.field);
  const auto stats = file.stats.find(filter.field);
  if (field == nullptr || field->type.nested() || stats == file.stats.end()) return true;
  const Contents contents = DescribeContents(stats->second, field->type, file.rows);
  if (filter.op == Op::kIsNull) {
    // Some writers do not count the rows in which an enclosing struct is NULL.
    return contents.nulls ||
           std::ranges::find(schema.fields, field->id, &Field::id) == schema.fields.end();
  }
  if (filter.op == Op::kNotNull) return contents.ordinary || contents.nans;
  return std::ranges::any_of(
      filter.values, [&](const Literal& value) { return MayCompare(filter.op, contents, value); });
}

}  // namespace

const Field* FindColumn(const std::vector<Field>& fields, FieldId id) {
  for (const Field& field : fields) {
    if (field.id == id) return &field;
    if (field.type.kind != TypeKind::kStruct) continue;
    if (const Field* child = FindColumn(field.type.children, id)) return child;
  }
  return nullptr;
}

bool MayMatch(const Predicate& filter, const Schema& schema, const DataFile& file) {
  const auto may_match = [&](const Predicate& child) { return MayMatch(child, schema, file); };
  switch (filter.op) {
    case Op::kTrue:
      return true;
    case Op::kFalse:
      return false;
    case Op::kAnd:
      return std::ranges::all_of(filter.children, may_match);
    case Op::kOr:
      return std::ranges::any_of(filter.children, may_match);
    default:
      return ColumnMayMatch(filter, schema, file);
  }
}

}  // namespace tarn::table
