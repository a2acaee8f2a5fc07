#include "table/computed_table.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_nested.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/builder_time.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/util/decimal.h>

#include <utility>

#include "base/arrow_status.h"
#include "table/arrow_schema.h"

namespace tarn::table {
namespace {

template <typename Builder, typename T>
void AppendAs(arrow::ArrayBuilder& builder, const T& value) {
  Check(dynamic_cast<Builder&>(builder).Append(value));
}

void AppendLiteral(TypeKind kind, const Literal& value, arrow::ArrayBuilder& out) {
  switch (kind) {
    case TypeKind::kBoolean:
      AppendAs<arrow::BooleanBuilder>(out, std::get<bool>(value));
      break;
    case TypeKind::kInt:
      AppendAs<arrow::Int32Builder>(out, static_cast<int32_t>(std::get<int64_t>(value)));
      break;
    case TypeKind::kDate:
      AppendAs<arrow::Date32Builder>(out, static_cast<int32_t>(std::get<int64_t>(value)));
      break;
    case TypeKind::kLong:
      AppendAs<arrow::Int64Builder>(out, std::get<int64_t>(value));
      break;
    case TypeKind::kTime:
      AppendAs<arrow::Time64Builder>(out, std::get<int64_t>(value));
      break;
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampTz:
      AppendAs<arrow::TimestampBuilder>(out, std::get<int64_t>(value));
      break;
    case TypeKind::kFloat:
      AppendAs<arrow::FloatBuilder>(out, static_cast<float>(std::get<double>(value)));
      break;
    case TypeKind::kDouble:
      AppendAs<arrow::DoubleBuilder>(out, std::get<double>(value));
      break;
    case TypeKind::kDecimal: {
      const Int128 unscaled = std::get<Int128>(value);
      AppendAs<arrow::Decimal128Builder>(
          out,
          arrow::Decimal128(static_cast<int64_t>(unscaled >> 64), static_cast<uint64_t>(unscaled)));
      break;
    }
    case TypeKind::kUuid:
    case TypeKind::kFixed:
      TARN_CHECK(std::cmp_equal(std::get<std::string>(value).size(), out.type()->byte_width()));
      AppendAs<arrow::FixedSizeBinaryBuilder>(out, std::get<std::string>(value));
      break;
    default:
      AppendAs<arrow::BinaryBuilder>(out, std::get<std::string>(value));
  }
}

void Append(const Type& type, const Value& value, arrow::ArrayBuilder& out) {
  if (type.nested() ? !value.items : IsNull(value.literal)) {
    Check(out.AppendNull());
    return;
  }
  if (!value.items) {
    AppendLiteral(type.kind, value.literal, out);
    return;
  }
  std::vector<arrow::ArrayBuilder*> children;
  if (auto* map = dynamic_cast<arrow::MapBuilder*>(&out)) {
    Check(map->Append());
    children = {map->key_builder(), map->item_builder()};
  } else if (auto* list = dynamic_cast<arrow::ListBuilder*>(&out)) {
    Check(list->Append());
    children = {list->value_builder()};
  } else {
    TARN_CHECK(value.items->size() == type.children.size());
    Check(dynamic_cast<arrow::StructBuilder&>(out).Append());
    for (int i = 0; i < out.num_children(); ++i) children.push_back(out.child(i));
  }
  for (size_t i = 0; i < value.items->size(); ++i) {
    const size_t child = i % children.size();
    Append(type.children[child].type, (*value.items)[i], *children[child]);
  }
}

class RowsTable : public ComputedTable {
 public:
  RowsTable(Schema schema, std::function<std::vector<Row>(const Predicate&)> read)
      : schema_(std::move(schema)), read_(std::move(read)) {}

  const Schema& schema() const override { return schema_; }
  Batches Read(const Predicate& filter) const override {
    return [batch = ToBatch(schema_, read_(filter))]() mutable { return std::exchange(batch, {}); };
  }

 private:
  Schema schema_;
  std::function<std::vector<Row>(const Predicate&)> read_;
};

}  // namespace

std::shared_ptr<arrow::RecordBatch> ToBatch(const Schema& schema, const std::vector<Row>& rows) {
  arrow::ArrayDataVector columns;
  for (size_t i = 0; i < schema.fields.size(); ++i) {
    const Type& type = schema.fields[i].type;
    const auto builder = Unwrap(arrow::MakeBuilder(ToArrow(type)));
    for (const Row& row : rows) Append(type, row.at(i), *builder);
    columns.push_back(Unwrap(builder->Finish())->data());
    columns.back()->type = ToArrow(type);
  }
  return arrow::RecordBatch::Make(ToArrow(schema), std::ssize(rows), std::move(columns));
}

std::shared_ptr<const ComputedTable> MakeRowsTable(
    Schema schema, std::function<std::vector<Row>(const Predicate& filter)> read) {
  return std::make_shared<RowsTable>(std::move(schema), std::move(read));
}

}  // namespace tarn::table
