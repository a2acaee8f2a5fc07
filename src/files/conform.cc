#include "files/conform.h"

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>

#include <cmath>

#include "base/arrow_status.h"
#include "files/shape.h"
#include "table/arrow_schema.h"

namespace tarn::files {
namespace {

using Data = std::shared_ptr<arrow::ArrayData>;
using Id = arrow::Type;
using Kind = table::TypeKind;
using TypePtr = std::shared_ptr<arrow::DataType>;

Data Cast(const Data& values, const TypePtr& type, arrow::MemoryPool* pool) {
  arrow::compute::CastOptions options = arrow::compute::CastOptions::Safe(type);
  options.allow_time_truncate = type->id() != Id::DATE32;
  arrow::compute::ExecContext context(pool);
  return Unwrap(arrow::compute::Cast(values, options, &context)).array();
}

// The type to pass through, for a cast that Arrow lacks or would give another meaning.
TypePtr StepBetween(const arrow::DataType& from, Kind to) {
  if (!arrow::is_integer(from.id())) return nullptr;
  if (to == Kind::kDecimal) return arrow::decimal128(38, 0);
  if (to == Kind::kDate && from.id() != Id::INT32) return arrow::int32();
  if (to != Kind::kTimestamp && to != Kind::kTimestampTz) return nullptr;
  // As in ClickHouse, whose own files hold a DateTime as a number of seconds.
  return from.id() == Id::INT64 ? arrow::timestamp(arrow::TimeUnit::SECOND) : arrow::int64();
}

// Arrow lets these casts round or overflow.
void CheckKept(const Data& values, const Data& result, Kind to, arrow::MemoryPool* pool) {
  const Id::type from = values->type->id();
  bool kept = true;
  if (to == Kind::kFloat && from == Id::DOUBLE) {
    const arrow::DoubleArray wide(values);
    const arrow::FloatArray narrow(result);
    for (int64_t i = 0; i < wide.length() && kept; ++i) {
      kept = wide.IsNull(i) || std::isinf(wide.Value(i)) == std::isinf(narrow.Value(i));
    }
  } else if (to == Kind::kDecimal && arrow::is_floating(from)) {
    // By way of text, since Arrow's own cast back does not give the nearest number.
    const Data back = Cast(Cast(result, arrow::utf8(), pool), values->type, pool);
    kept = arrow::MakeArray(back)->Equals(*arrow::MakeArray(values));
  } else if ((to == Kind::kBoolean && arrow::is_numeric(from)) ||
             (to == Kind::kDate && from == Id::TIMESTAMP)) {
    kept = arrow::MakeArray(Cast(result, values->type, pool))->Equals(*arrow::MakeArray(values));
  }
  if (!kept)
    throw Error(Code::kInvalid,
                "a value would change; declare a wider type, and cast it in the query");
}

Data ConformStruct(const Data& values, const table::Type& type, const TypePtr& target,
                   arrow::MemoryPool* pool) {
  std::vector<Shape> stored;
  for (const auto& field : values->type->fields()) stored.push_back({.name = field->name()});
  Data result = values->Copy();
  result->type = target;
  result->child_data.clear();
  for (size_t i = 0; i < type.children.size(); ++i) {
    const table::Field& member = type.children[i];
    std::optional<size_t> place = FindName(stored, member.name);
    if (place && FindName(type.children, stored[*place].name) != i) place.reset();
    // A tuple's members have numbers for names.
    if (!place && member.name == std::to_string(i + 1) && i < stored.size()) place = i;
    result->child_data.push_back(
        place ? Conform(values->child_data[*place], member.type, pool)
              : Unwrap(arrow::MakeArrayOfNull(table::ToArrow(member.type),
                                              values->offset + values->length, pool))
                    ->data());
  }
  return result;
}

}  // namespace

Data Conform(const Data& values, const table::Type& type, arrow::MemoryPool* pool) {
  const TypePtr target = table::ToArrow(type);
  const Id::type from = values->type->id();
  if (from == Id::NA) return Unwrap(arrow::MakeArrayOfNull(target, values->length, pool))->data();
  if (type.kind == Kind::kStruct && from == Id::STRUCT)
    return ConformStruct(values, type, target, pool);
  if (type.nested() && from == target->id()) {
    Data result = values->Copy();
    result->type = target;
    Data& items = result->child_data.at(0);
    if (type.kind == Kind::kList) {
      items = Conform(items, type.children[0].type, pool);
      return result;
    }
    items = items->Copy();
    items->type = target->field(0)->type();
    for (size_t i = 0; i < 2; ++i)
      items->child_data[i] = Conform(items->child_data[i], type.children[i].type, pool);
    return result;
  }
  if (const TypePtr step = StepBetween(*values->type, type.kind)) {
    return Conform(Cast(values, step, pool), type, pool);
  }
  Data result = values->type->Equals(*target) ? values : Cast(values, target, pool);
  CheckKept(values, result, type.kind, pool);
  if (type.kind == Kind::kString) Check(arrow::MakeArray(result)->ValidateFull());
  return result;
}

}  // namespace tarn::files
