#include "files/text/column.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_nested.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/util/decimal.h>

#include "base/arrow_status.h"
#include "base/text.h"

namespace tarn::files {
namespace {

using Kind = table::TypeKind;

template <typename Builder, typename... Value>
void Add(arrow::ArrayBuilder& builder, const Value&... value) {
  Check(static_cast<Builder&>(builder).Append(value...));
}

}  // namespace

Column::Column(const table::Field& field, arrow::ArrayBuilder& builder, const Notation& notation,
               bool json, const std::set<table::FieldId>& unseen)
    : field_(field),
      builder_(builder),
      notation_(notation),
      json_(json),
      unseen_(unseen.contains(field.id)) {
  const std::vector<table::Field>& fields = field.type.children;
  for (size_t i = 0; i < fields.size(); ++i) {
    arrow::ArrayBuilder* child = nullptr;
    if (field.type.kind == Kind::kStruct) {
      child = builder.child(static_cast<int>(i));
    } else if (field.type.kind == Kind::kList) {
      child = static_cast<arrow::ListBuilder&>(builder).value_builder();
    } else {
      auto& map = static_cast<arrow::MapBuilder&>(builder);
      child = i == 0 ? map.key_builder() : map.item_builder();
    }
    children_.emplace_back(fields[i], *child, notation, json, unseen);
  }
}

void Column::Append(const Record& record, size_t index) {
  const Node& node = record.nodes[index];
  const table::Type& type = field_.type;
  if (node.kind == Node::Kind::kNull) return AppendMissing();
  if (unseen_ && !node.text.empty()) {
    if (node.nested() ||
        InferScalar(node.text, node.kind == Node::Kind::kBare, notation_).kind != Kind::kString) {
      throw Error(Code::kInvalid, "{} is no text, and the sample had no value", Excerpt(node.text));
    }
    unseen_ = false;  // With this value, inference too would have made it text.
  }
  if (type.kind == Kind::kString || type.kind == Kind::kBinary)
    return Add<arrow::BinaryBuilder>(builder_, node.text);
  const bool strict = json_ && !notation_.declared;
  if (node.text.empty() && !strict) return AppendMissing();
  if (!type.nested()) {
    if (node.nested() ||
        (strict && node.kind == Node::Kind::kQuoted && type.kind <= Kind::kDecimal))
      Refuse(node);
    return AppendLiteral(ParseScalar(Trim(node.text), type, notation_));
  }
  if (!node.nested()) {
    Record literal;
    if (strict || !ParseLiteral(node.literal(), literal) || !literal.nodes[0].nested())
      Refuse(node);
    return Append(literal, 0);
  }
  if (type.kind == Kind::kStruct) return AppendMembers(record, index);
  AppendItems(record, index);
}

void Column::AppendMissing() {
  if (!table::IsNull(field_.write_default)) return AppendLiteral(field_.write_default);
  if (field_.required) throw Error(Code::kInvalid, "it has no value, but is declared NOT NULL");
  Check(builder_.AppendNull());
}

void Column::AppendLiteral(const table::Literal& value) {
  const auto integer = [&] { return std::get<int64_t>(value); };
  switch (field_.type.kind) {
    case Kind::kBoolean:
      return Add<arrow::BooleanBuilder>(builder_, std::get<bool>(value));
    case Kind::kInt:
      return Add<arrow::Int32Builder>(builder_, static_cast<int32_t>(integer()));
    case Kind::kLong:
      return Add<arrow::Int64Builder>(builder_, integer());
    case Kind::kFloat:
      return Add<arrow::FloatBuilder>(builder_, static_cast<float>(std::get<double>(value)));
    case Kind::kDouble:
      return Add<arrow::DoubleBuilder>(builder_, std::get<double>(value));
    case Kind::kDecimal: {
      const auto unscaled = std::get<table::Int128>(value);
      return Add<arrow::Decimal128Builder>(builder_,
                                           arrow::Decimal128(static_cast<int64_t>(unscaled >> 64U),
                                                             static_cast<uint64_t>(unscaled)));
    }
    case Kind::kDate:
      return Add<arrow::Date32Builder>(builder_, static_cast<int32_t>(integer()));
    case Kind::kTime:
      return Add<arrow::Time64Builder>(builder_, integer());
    case Kind::kTimestamp:
    case Kind::kTimestampTz:
      return Add<arrow::TimestampBuilder>(builder_, integer());
    case Kind::kUuid:
    case Kind::kFixed:
      return Add<arrow::FixedSizeBinaryBuilder>(builder_, std::get<std::string>(value));
    default:
      return Add<arrow::BinaryBuilder>(builder_, std::string_view(std::get<std::string>(value)));
  }
}

void Column::AppendItems(const Record& record, size_t index) {
  const Node& node = record.nodes[index];
  const bool map = field_.type.kind == Kind::kMap;
  if (map != (node.kind == Node::Kind::kObject)) Refuse(node);
  map ? Add<arrow::MapBuilder>(builder_) : Add<arrow::ListBuilder>(builder_);
  for (size_t i = index + 1; i < node.end; i = record.nodes[i].end) {
    if (map) {
      const std::string_view key = record.nodes[i].key;
      children_[0].AppendLiteral(ParseScalar(key, field_.type.children[0].type, notation_));
    }
    children_.back().Append(record, i);
  }
}

void Column::AppendMembers(const Record& record, size_t index) {
  const Node& node = record.nodes[index];
  const bool tuple = node.kind == Node::Kind::kList;
  if (tuple && !notation_.declared) Refuse(node);
  Add<arrow::StructBuilder>(builder_);
  given_.assign(children_.size(), false);
  size_t next = 0;
  for (size_t i = index + 1; i < node.end; i = record.nodes[i].end) {
    const std::string_view key = record.nodes[i].key;
    const std::optional<size_t> member = tuple ? next : FindKey(field_.type.children, key, next);
    if (!member && notation_.declared) continue;
    if (!member)
      throw Error(Code::kInvalid, "it has the key {}, which the first rows lack", Excerpt(key));
    if (*member == children_.size()) Refuse(node);
    if (given_[*member]) throw Error(Code::kInvalid, "it has the key {} twice", Excerpt(key));
    given_[*member] = true;
    children_[*member].Append(record, i);
    next = *member + 1;
  }
  for (size_t i = 0; i < children_.size(); ++i) {
    if (!given_[i]) children_[i].AppendMissing();
  }
}

void Column::Refuse(const Node& node) const {
  throw Error(Code::kInvalid, "{}{} is no value of the type {}",
              json_ && node.kind == Node::Kind::kQuoted ? "the string " : "", Excerpt(node.text),
              table::ToString(field_.type));
}

}  // namespace tarn::files
