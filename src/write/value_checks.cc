#include "write/value_checks.h"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/util/bit_run_reader.h>
#include <arrow/util/bitmap_ops.h>

#include <limits>
#include <string>
#include <utility>

#include "base/error.h"

namespace tarn::write {
namespace {

using arrow::ArrayData;
using table::TypeKind;

// The values of one field from `begin`, which counts from the start of the buffers.
struct Values {
  const table::Field& field;
  const ArrayData& data;
  int64_t begin;
  int64_t length;
  const Values* parent = nullptr;

  std::string Path() const { return parent ? parent->Path() + "." + field.name : field.name; }
};

using ValueCheck = void (*)(const Values&);

void VisitValidRuns(const Values& values, const auto& visit) {
  const uint8_t* validity =
      values.data.GetNullCount() == 0 ? nullptr : values.data.buffers[0]->data();
  arrow::internal::VisitSetBitRunsVoid(
      validity, values.begin, values.length,
      [&](int64_t position, int64_t length) { visit(values.begin + position, length); });
}

void Walk(const Values& values, ValueCheck check) {
  check(values);
  const table::Type& type = values.field.type;
  if (!type.nested()) return;
  VisitValidRuns(values, [&](int64_t begin, int64_t length) {
    const ArrayData* parent = &values.data;
    if (type.kind != TypeKind::kStruct) {
      const auto* offsets = parent->GetValues<int32_t>(1, begin);
      begin = offsets[0];
      length = offsets[length] - offsets[0];
    }
    if (type.kind == TypeKind::kMap) {
      parent = parent->child_data[0].get();
      begin += parent->offset;
    }
    for (size_t i = 0; i < type.children.size() && length > 0; ++i) {
      const ArrayData& child = *parent->child_data[i];
      Walk({type.children[i], child, child.offset + begin, length, &values}, check);
    }
  });
}

void Walk(const table::Schema& schema, const arrow::RecordBatch& rows, ValueCheck check) {
  for (size_t i = 0; i < schema.fields.size() && rows.num_rows() > 0; ++i) {
    const ArrayData& data = *rows.column_data()[i];
    Walk({schema.fields[i], data, data.offset, data.length}, check);
  }
}

void RefuseNulls(const Values& values) {
  if (!values.field.required || values.data.GetNullCount() == 0) return;
  const uint8_t* validity = values.data.buffers[0]->data();
  if (arrow::internal::CountSetBits(validity, values.begin, values.length) < values.length) {
    throw Error(Code::kInvalid, "cannot write NULL to the required column \"{}\"", values.Path());
  }
}

template <typename T>
void RefuseOutside(const Values& values, T least, T greatest, std::string_view what) {
  const T* numbers = values.data.GetValues<T>(1, 0);
  bool outside = false;
  VisitValidRuns(values, [&](int64_t begin, int64_t length) {
    for (int64_t i = begin; i < begin + length; ++i) {
      outside |= numbers[i] < least || numbers[i] > greatest;
    }
  });
  if (outside) {
    throw Error(Code::kInvalid,
                "cannot write {} to the column \"{}\": Iceberg has no such value; use NULL or "
                "another value",
                what, values.Path());
  }
}

// SQL spells infinity as the greatest number and its negative.
template <typename T>
void RefuseInfinity(const Values& values, std::string_view what) {
  constexpr T kGreatest = std::numeric_limits<T>::max() - 1;
  RefuseOutside<T>(values, -kGreatest, kGreatest, what);
}

void RefuseOutOfRange(const Values& values) {
  constexpr int64_t kMicrosPerDay = 86'400'000'000;
  const TypeKind kind = values.field.type.kind;
  if (kind == TypeKind::kDate) {
    RefuseInfinity<int32_t>(values, "an infinite date");
  } else if (kind == TypeKind::kTimestamp || kind == TypeKind::kTimestampTz) {
    RefuseInfinity<int64_t>(values, "an infinite timestamp");
  } else if (kind == TypeKind::kTime) {
    RefuseOutside<int64_t>(values, 0, kMicrosPerDay - 1, "the time 24:00");
  }
}

std::shared_ptr<ArrayData> Strip(const table::Field& field, const ArrayData& data) {
  std::shared_ptr<ArrayData> copy = data.Copy();
  if (field.required) {
    copy->buffers[0] = nullptr;
    copy->null_count = 0;
  }
  ArrayData* parent = copy.get();
  if (field.type.kind == TypeKind::kMap) {
    copy->child_data[0] = data.child_data[0]->Copy();
    parent = copy->child_data[0].get();
  }
  for (size_t i = 0; i < field.type.children.size(); ++i) {
    parent->child_data[i] = Strip(field.type.children[i], *parent->child_data[i]);
  }
  return copy;
}

}  // namespace

void CheckRequired(const table::Schema& schema, const arrow::RecordBatch& rows) {
  Walk(schema, rows, RefuseNulls);
}

void CheckRanges(const table::Schema& schema, const arrow::RecordBatch& rows) {
  Walk(schema, rows, RefuseOutOfRange);
}

std::shared_ptr<arrow::RecordBatch> WithoutHiddenNulls(const table::Schema& schema,
                                                       const arrow::RecordBatch& rows) {
  arrow::ArrayDataVector columns = rows.column_data();
  for (size_t i = 0; i < schema.fields.size(); ++i) {
    if (schema.fields[i].type.nested()) columns[i] = Strip(schema.fields[i], *columns[i]);
  }
  return arrow::RecordBatch::Make(rows.schema(), rows.num_rows(), std::move(columns));
}

}  // namespace tarn::write
