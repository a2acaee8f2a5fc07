#include "codec/avro_columns.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_nested.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/util/decimal.h>

#include <algorithm>
#include <utility>

#include "base/arrow_status.h"
#include "codec/arrow_fields.h"
#include "codec/avro_file.h"

namespace tarn::codec {
namespace {

using Id = arrow::Type;
using Kind = AvroType::Kind;
using TypePtr = std::shared_ptr<arrow::DataType>;

constexpr size_t kMaxFixedBytes = 1 << 20;

// What an optional type holds. Any other union stays as it is.
const AvroType& WithoutNull(AvroType&&) = delete;
const AvroType& WithoutNull(const AvroType& type) {
  if (type.kind != Kind::kUnion) return type;
  const AvroType* found = nullptr;
  for (const AvroField& branch : type.children) {
    if (branch.type->kind == Kind::kNull) continue;
    if (std::exchange(found, branch.type.get()) != nullptr) return type;
  }
  if (found != nullptr) return *found;
  return type.children.empty() ? type : *type.children.front().type;
}

// The record of a key and a value, if `type` is a map that is stored as an array.
const AvroType* EntryOf(const AvroType& type) {
  if (type.kind != Kind::kArray || type.logical_type != "map") return nullptr;
  const AvroType& entry = *type.children.front().type;
  return entry.kind == Kind::kRecord && entry.children.size() == 2 ? &entry : nullptr;
}

TypePtr LongType(std::string_view logical) {
  if (logical == "time-micros") return arrow::time64(arrow::TimeUnit::MICRO);
  if (logical.ends_with("timestamp-millis")) return arrow::timestamp(arrow::TimeUnit::MILLI);
  if (logical.ends_with("timestamp-micros")) return arrow::timestamp(arrow::TimeUnit::MICRO);
  if (logical.ends_with("timestamp-nanos")) return arrow::timestamp(arrow::TimeUnit::NANO);
  return arrow::int64();
}

TypePtr BytesType(const AvroType& type) {
  if (type.logical_type == "decimal") return DecimalType(type.precision, type.scale);
  if (type.kind == Kind::kBytes) return arrow::binary();
  if (type.size == 0 || type.size > kMaxFixedBytes) return UnreadableType();
  return arrow::fixed_size_binary(static_cast<int32_t>(type.size));
}

TypePtr ToType(const AvroType& stored) {
  const AvroType& type = WithoutNull(stored);
  switch (type.kind) {
    case Kind::kNull:
      return arrow::null();
    case Kind::kBoolean:
      return arrow::boolean();
    case Kind::kInt:
      if (type.logical_type == "time-millis") return arrow::time32(arrow::TimeUnit::MILLI);
      return type.logical_type == "date" ? arrow::date32() : arrow::int32();
    case Kind::kLong:
      return LongType(type.logical_type);
    case Kind::kFloat:
      return arrow::float32();
    case Kind::kDouble:
      return arrow::float64();
    case Kind::kString:
    case Kind::kEnum:
      return arrow::utf8();
    case Kind::kBytes:
    case Kind::kFixed:
      return BytesType(type);
    case Kind::kRecord:
      return arrow::struct_(AvroFields(type));
    case Kind::kArray:
      if (const AvroType* entry = EntryOf(type)) {
        return arrow::map(ToType(*entry->children[0].type), ToType(*entry->children[1].type));
      }
      return arrow::list(ToType(*type.children.front().type));
    case Kind::kMap:
      return arrow::map(arrow::utf8(), ToType(*type.children.front().type));
    case Kind::kUnion:
      break;
  }
  return UnreadableType();
}

int32_t ReadInt(AvroDecoder& decoder) {
  const int64_t value = decoder.ReadLong();
  if (!std::in_range<int32_t>(value)) throw Error(Code::kCorrupt, "an int is out of range");
  return static_cast<int32_t>(value);
}

arrow::Decimal128 ToDecimal(std::string_view bytes) {
  // A fixed may be wider than its precision needs.
  while (bytes.size() > sizeof(arrow::Decimal128) &&
         bytes[0] == (static_cast<int8_t>(bytes[1]) < 0 ? '\xFF' : '\0')) {
    bytes.remove_prefix(1);
  }
  return Unwrap(arrow::Decimal128::FromBigEndian(reinterpret_cast<const uint8_t*>(bytes.data()),
                                                 static_cast<int32_t>(bytes.size())));
}

}  // namespace

struct AvroColumns::Column {
  Column(const AvroType& type, arrow::ArrayBuilder* into) : stored(&type), builder(into) {}

  // Completes a column that is wanted.
  static Column Of(const AvroType& stored, arrow::ArrayBuilder* builder,
                   const arrow::DataType& to) {
    static const AvroType kString{.kind = Kind::kString};
    Column column(stored, builder);
    column.type = &WithoutNull(stored);
    column.id = to.id();
    column.width = std::max(to.byte_width(), 4);
    const std::vector<AvroField>& children = column.type->children;
    if (column.id == Id::STRUCT) {
      for (int i = 0; i < to.num_fields(); ++i) {
        column.children.push_back(Of(*children[i].type, builder->child(i), *to.field(i)->type()));
        column.null_width += column.children.back().width + column.children.back().null_width;
      }
    } else if (column.id == Id::LIST) {
      column.children.push_back(Of(*children[0].type,
                                   column.As<arrow::ListBuilder>().value_builder(),
                                   *to.field(0)->type()));
    } else if (column.id == Id::MAP) {
      const AvroType* entry = EntryOf(*column.type);
      const auto& map = dynamic_cast<const arrow::MapType&>(to);
      auto& maps = column.As<arrow::MapBuilder>();
      column.children = {Of(entry != nullptr ? *entry->children[0].type : kString,
                            maps.key_builder(), *map.key_type()),
                         Of(*(entry != nullptr ? entry->children[1] : children[0]).type,
                            maps.item_builder(), *map.item_type())};
      column.children[0].is_key = true;
    } else if (column.id == Id::DENSE_UNION) {
      ThrowUnreadable();
    }
    return column;
  }

  template <typename Builder>
  Builder& As() const {
    return *static_cast<Builder*>(builder);
  }

  const AvroType* stored;
  arrow::ArrayBuilder* builder;
  const AvroType* type = nullptr;  // Of its values that are not NULL.
  Id::type id = Id::NA;
  bool is_key = false;
  int64_t width = 0;       // The bytes that any value takes.
  int64_t null_width = 0;  // And those that a NULL takes in the fields below.
  std::vector<Column> children;
};

arrow::FieldVector AvroFields(const AvroType& record) {
  arrow::FieldVector fields;
  for (const AvroField& field : record.children) {
    fields.push_back(FieldWithId(field.name, ToType(*field.type), field.id));
  }
  return fields;
}

AvroColumns::AvroColumns(const AvroType& record, const std::vector<int>& columns,
                         arrow::MemoryPool* pool) {
  for (const AvroField& field : record.children) columns_.emplace_back(*field.type, nullptr);
  for (const int index : columns) {
    const AvroType& stored = *record.children.at(index).type;
    const TypePtr type = ToType(stored);
    builders_.push_back(Unwrap(arrow::MakeBuilder(type, pool)));
    columns_[index] = Column::Of(stored, builders_.back().get(), *type);
  }
}

AvroColumns::~AvroColumns() = default;

void AvroColumns::Append(AvroDecoder& decoder) {
  for (const Column& column : columns_) {
    if (column.builder != nullptr) {
      Append(column, decoder);
    } else {
      decoder.Skip(*column.stored);
    }
  }
  ++rows_;
}

std::shared_ptr<arrow::RecordBatch> AvroColumns::Finish() {
  arrow::ArrayDataVector arrays;
  for (const auto& builder : builders_) arrays.push_back(Unwrap(builder->Finish())->data());
  bytes_ = 0;
  return ValidBatch(arrays, std::exchange(rows_, 0));
}

void AvroColumns::Append(const Column& column, AvroDecoder& decoder) {
  Count(column.width);
  if (decoder.Resolve(*column.stored) == nullptr) {
    if (column.is_key) throw Error(Code::kCorrupt, "a map has a NULL key");
    Count(column.null_width);
    Check(column.builder->AppendNull());
  } else if (column.id == Id::STRUCT) {
    Check(column.As<arrow::StructBuilder>().Append());
    for (const Column& child : column.children) Append(child, decoder);
  } else if (column.id == Id::LIST || column.id == Id::MAP) {
    AppendItems(column, decoder);
  } else {
    AppendPrimitive(column, decoder);
  }
}

void AvroColumns::AppendItems(const Column& column, AvroDecoder& decoder) {
  Check(column.id == Id::MAP ? column.As<arrow::MapBuilder>().Append()
                             : column.As<arrow::ListBuilder>().Append());
  decoder.ReadItems([&] {
    const size_t before = decoder.remaining();
    for (const Column& child : column.children) Append(child, decoder);
    // Otherwise a few bytes could ask for any amount of work.
    if (decoder.remaining() == before) throw Error(Code::kCorrupt, "an array's items are empty");
  });
}

void AvroColumns::AppendPrimitive(const Column& column, AvroDecoder& decoder) {
  const AvroType& type = *column.type;
  switch (column.id) {
    case Id::BOOL:
      return Check(column.As<arrow::BooleanBuilder>().Append(decoder.ReadBoolean(type)));
    case Id::INT32:
      return Check(column.As<arrow::Int32Builder>().Append(ReadInt(decoder)));
    case Id::DATE32:
      return Check(column.As<arrow::Date32Builder>().Append(ReadInt(decoder)));
    case Id::TIME32:
      return Check(column.As<arrow::Time32Builder>().Append(ReadInt(decoder)));
    case Id::INT64:
      return Check(column.As<arrow::Int64Builder>().Append(decoder.ReadLong()));
    case Id::TIME64:
      return Check(column.As<arrow::Time64Builder>().Append(decoder.ReadLong()));
    case Id::TIMESTAMP:
      return Check(column.As<arrow::TimestampBuilder>().Append(decoder.ReadLong()));
    case Id::FLOAT:
      return Check(
          column.As<arrow::FloatBuilder>().Append(static_cast<float>(decoder.ReadFloating(type))));
    case Id::DOUBLE:
      return Check(column.As<arrow::DoubleBuilder>().Append(decoder.ReadFloating(type)));
    case Id::DECIMAL128:
      return Check(
          column.As<arrow::Decimal128Builder>().Append(ToDecimal(decoder.ReadBinary(type))));
    case Id::FIXED_SIZE_BINARY:
      return Check(column.As<arrow::FixedSizeBinaryBuilder>().Append(decoder.ReadBinary(type)));
    default:
      return Check(column.As<arrow::BinaryBuilder>().Append(ReadText(type, decoder)));
  }
}

std::string_view AvroColumns::ReadText(const AvroType& type, AvroDecoder& decoder) {
  std::string_view text;
  if (type.kind == Kind::kEnum) {
    const auto index = static_cast<size_t>(decoder.ReadLong());
    if (index >= type.symbols.size()) throw Error(Code::kCorrupt, "an enum has no such symbol");
    text = type.symbols[index];
  } else {
    text = decoder.ReadBinary(type);
  }
  Count(std::ssize(text));
  return text;
}

void AvroColumns::Count(int64_t bytes) {
  bytes_ += bytes;
  if (std::cmp_greater(bytes_, kMaxAvroBlockBytes)) {
    throw Error(Code::kCorrupt, "a row expands past the limit of {} bytes", kMaxAvroBlockBytes);
  }
}

}  // namespace tarn::codec
