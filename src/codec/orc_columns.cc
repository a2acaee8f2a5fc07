#include "codec/orc_columns.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/buffer_builder.h>
#include <arrow/util/decimal.h>

#include <charconv>
#include <functional>
#include <optional>
#include <orc/Type.hh>
#include <orc/Vector.hh>
#include <string>
#include <utility>

#include "base/arrow_status.h"
#include "codec/arrow_fields.h"
#include "table/literal.h"

namespace tarn::codec {
namespace {

using TypePtr = std::shared_ptr<arrow::DataType>;
using DataPtr = std::shared_ptr<arrow::ArrayData>;
using Id = arrow::Type;

constexpr int kMaxDepth = 200;

std::string Attribute(const orc::Type& type, const std::string& key) {
  return type.hasAttributeKey(key) ? type.getAttributeValue(key) : "";
}

std::optional<int32_t> IdOf(const orc::Type& type) {
  const std::string text = Attribute(type, "iceberg.id");
  if (text.empty()) return std::nullopt;
  int32_t id = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), id);
  if (error != std::errc() || end != text.data() + text.size()) {
    throw Error(Code::kCorrupt, "a column's iceberg.id is not a number");
  }
  return id;
}

TypePtr ToPrimitive(const orc::Type& type) {
  switch (type.getKind()) {
    case orc::BOOLEAN:
      return arrow::boolean();
    case orc::BYTE:
    case orc::SHORT:
    case orc::INT:
      return arrow::int32();
    case orc::LONG:
      return Attribute(type, "iceberg.long-type") == "TIME" ? arrow::time64(arrow::TimeUnit::MICRO)
                                                            : arrow::int64();
    case orc::FLOAT:
      return arrow::float32();
    case orc::DOUBLE:
      return arrow::float64();
    case orc::STRING:
    case orc::VARCHAR:
    case orc::CHAR:
      return arrow::utf8();
    case orc::BINARY:
      return arrow::binary();
    case orc::DATE:
      return arrow::date32();
    case orc::TIMESTAMP:
      return arrow::timestamp(arrow::TimeUnit::MICRO);
    case orc::TIMESTAMP_INSTANT:
      return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
    case orc::DECIMAL:
      return DecimalType(static_cast<int64_t>(type.getPrecision()),
                         static_cast<int64_t>(type.getScale()));
    default:
      return UnreadableType();
  }
}

arrow::FieldVector ToFields(const orc::Type& type, int depth);

TypePtr ToType(const orc::Type& type, int depth) {
  const orc::TypeKind kind = type.getKind();
  if (kind != orc::STRUCT && kind != orc::LIST && kind != orc::MAP) return ToPrimitive(type);
  const arrow::FieldVector children = ToFields(type, depth + 1);
  if (kind == orc::STRUCT) return arrow::struct_(children);
  if (kind == orc::LIST) return arrow::list(children.at(0));
  return std::make_shared<arrow::MapType>(children.at(0)->WithNullable(false), children.at(1));
}

arrow::FieldVector ToFields(const orc::Type& type, int depth) {
  if (depth > kMaxDepth) throw Error(Code::kCorrupt, "its types nest over {} deep", kMaxDepth);
  arrow::FieldVector fields;
  for (uint64_t i = 0; i < type.getSubtypeCount(); ++i) {
    const orc::Type& child = *type.getSubtype(i);
    const bool named = type.getKind() == orc::STRUCT;
    fields.push_back(
        FieldWithId(named ? type.getFieldName(i) : "item", ToType(child, depth), IdOf(child)));
  }
  return fields;
}

[[noreturn]] void ThrowOutOfRange() { throw Error(Code::kCorrupt, "a value is out of range"); }

int32_t Narrow(int64_t value) {
  if (!std::in_range<int32_t>(value)) ThrowOutOfRange();
  return static_cast<int32_t>(value);
}

int64_t ToMicroseconds(int64_t seconds, int64_t nanoseconds) {
  // Some writers count the fraction of a time before 1970 backwards.
  const table::Int128 micros = (table::Int128{seconds} * 1'000'000) + (nanoseconds / 1000) -
                               (nanoseconds % 1000 < 0 ? 1 : 0);
  if (micros != static_cast<int64_t>(micros)) ThrowOutOfRange();
  return static_cast<int64_t>(micros);
}

// One column of one batch.
class Converter {
 public:
  Converter(const orc::ColumnVectorBatch& values, int64_t count, TypePtr type,
            arrow::MemoryPool* pool)
      : values_(values), count_(count), type_(std::move(type)), pool_(pool) {}

  DataPtr Run() const {
    switch (type_->id()) {
      case Id::BOOL:
        return Numbers<arrow::BooleanBuilder, orc::LongVectorBatch>(
            [](int64_t v) { return v != 0; });
      case Id::INT32:
      case Id::DATE32:
        return Numbers<arrow::Int32Builder, orc::LongVectorBatch>(Narrow);
      case Id::INT64:
      case Id::TIME64:
        return Numbers<arrow::Int64Builder, orc::LongVectorBatch>(std::identity());
      case Id::FLOAT:
        return Numbers<arrow::FloatBuilder, orc::DoubleVectorBatch>(
            [](double v) { return static_cast<float>(v); });
      case Id::DOUBLE:
        return Numbers<arrow::DoubleBuilder, orc::DoubleVectorBatch>(std::identity());
      case Id::TIMESTAMP:
        return Timestamps();
      case Id::DECIMAL128:
        return Decimals();
      case Id::STRING:
      case Id::BINARY:
        return Strings();
      case Id::STRUCT:
        return Structs();
      case Id::LIST:
        return Lists();
      case Id::MAP:
        return Maps();
      default:
        ThrowUnreadable();
    }
  }

 private:
  template <typename Batch>
  const Batch& As() const {
    return dynamic_cast<const Batch&>(values_);
  }

  bool IsValid(int64_t row) const { return !values_.hasNulls || values_.notNull[row] != 0; }

  template <typename Builder>
  DataPtr Fill(Builder builder, const auto& value) const {
    Check(builder.Reserve(count_));
    for (int64_t row = 0; row < count_; ++row) {
      if (IsValid(row)) {
        builder.UnsafeAppend(value(row));
      } else {
        builder.UnsafeAppendNull();
      }
    }
    DataPtr data;
    Check(builder.FinishInternal(&data));
    data->type = type_;
    return data;
  }

  template <typename Builder, typename Batch>
  DataPtr Numbers(const auto& convert) const {
    const auto* data = As<Batch>().data.data();
    return Fill(Builder(pool_), [&](int64_t row) { return convert(data[row]); });
  }

  DataPtr Timestamps() const {
    const auto& times = As<orc::TimestampVectorBatch>();
    return Fill(arrow::Int64Builder(pool_), [&](int64_t row) {
      return ToMicroseconds(times.data[row], times.nanoseconds[row]);
    });
  }

  DataPtr Decimals() const {
    const auto* narrow = dynamic_cast<const orc::Decimal64VectorBatch*>(&values_);
    const auto* wide = narrow != nullptr ? nullptr : &As<orc::Decimal128VectorBatch>();
    return Fill(arrow::Decimal128Builder(type_, pool_), [&](int64_t row) {
      if (narrow != nullptr) return arrow::Decimal128(narrow->values[row]);
      return arrow::Decimal128(wide->values[row].getHighBits(), wide->values[row].getLowBits());
    });
  }

  DataPtr Strings() const {
    const auto& strings = As<orc::StringVectorBatch>();
    int64_t bytes = 0;
    for (int64_t row = 0; row < count_; ++row) {
      if (!IsValid(row)) continue;
      if (strings.length[row] < 0) ThrowOutOfRange();
      bytes += Narrow(strings.length[row]);
    }
    arrow::BinaryBuilder builder(pool_);
    Check(builder.ReserveData(bytes));
    return Fill(std::move(builder), [&](int64_t row) {
      return std::string_view(strings.data[row], strings.length[row]);
    });
  }

  DataPtr Nest(arrow::BufferVector buffers, arrow::ArrayDataVector children) const {
    arrow::TypedBufferBuilder<bool> valid(pool_);
    Check(valid.Reserve(count_));
    for (int64_t row = 0; row < count_; ++row) valid.UnsafeAppend(IsValid(row));
    const int64_t nulls = valid.false_count();
    buffers.insert(buffers.begin(), nulls == 0 ? nullptr : Unwrap(valid.Finish()));
    return arrow::ArrayData::Make(type_, count_, std::move(buffers), std::move(children), nulls);
  }

  std::shared_ptr<arrow::Buffer> Offsets(const orc::DataBuffer<int64_t>& offsets) const {
    arrow::TypedBufferBuilder<int32_t> builder(pool_);
    Check(builder.Reserve(count_ + 1));
    for (int64_t row = 0; row <= count_; ++row) {
      builder.UnsafeAppend(count_ == 0 ? 0 : Narrow(offsets[row]));
    }
    return Unwrap(builder.Finish());
  }

  // An empty batch was not read into, and may hold what an earlier one left.
  DataPtr Items(const orc::ColumnVectorBatch& items, const orc::DataBuffer<int64_t>& offsets,
                const TypePtr& type) const {
    return FromOrc(items, count_ == 0 ? 0 : offsets[count_], type, pool_);
  }

  DataPtr Structs() const {
    arrow::ArrayDataVector children;
    for (int i = 0; i < type_->num_fields(); ++i) {
      children.push_back(FromOrc(*As<orc::StructVectorBatch>().fields.at(i), count_,
                                 type_->field(i)->type(), pool_));
    }
    return Nest({}, std::move(children));
  }

  DataPtr Lists() const {
    const auto& lists = As<orc::ListVectorBatch>();
    return Nest({Offsets(lists.offsets)},
                {Items(*lists.elements, lists.offsets, type_->field(0)->type())});
  }

  DataPtr Maps() const {
    const auto& maps = As<orc::MapVectorBatch>();
    const TypePtr& entry = type_->field(0)->type();
    const DataPtr keys = Items(*maps.keys, maps.offsets, entry->field(0)->type());
    const DataPtr items = Items(*maps.elements, maps.offsets, entry->field(1)->type());
    if (keys->GetNullCount() > 0) throw Error(Code::kCorrupt, "a map has a NULL key");
    return Nest({Offsets(maps.offsets)},
                {arrow::ArrayData::Make(entry, keys->length, {nullptr}, {keys, items}, 0)});
  }

  const orc::ColumnVectorBatch& values_;
  int64_t count_;
  TypePtr type_;
  arrow::MemoryPool* pool_;
};

}  // namespace

arrow::FieldVector OrcFields(const orc::Type& type) { return ToFields(type, 0); }

DataPtr FromOrc(const orc::ColumnVectorBatch& values, int64_t count, const TypePtr& type,
                arrow::MemoryPool* pool) {
  if (count < 0 || std::cmp_greater(count, values.numElements)) {
    throw Error(Code::kCorrupt, "a column has fewer values than its parent");
  }
  return Converter(values, count, type, pool).Run();
}

}  // namespace tarn::codec
