#include "iceberg/partition_decoder.h"

#include <algorithm>

#include "base/error.h"
#include "iceberg/default_value.h"

namespace tarn::iceberg {
namespace {

using codec::AvroDecoder;
using codec::AvroType;
using table::Literal;
using table::TypeKind;

Literal ReadUntyped(AvroDecoder& in, const AvroType& stored) {
  switch (stored.kind) {
    case AvroType::Kind::kBoolean:
      return in.ReadBoolean(stored);
    case AvroType::Kind::kInt:
    case AvroType::Kind::kLong:
      return in.ReadLong();
    case AvroType::Kind::kFloat:
    case AvroType::Kind::kDouble:
      return in.ReadFloating(stored);
    default:
      return std::string(in.ReadBinary(stored));
  }
}

Literal ReadTyped(AvroDecoder& in, const AvroType& stored, const table::Field& field) {
  switch (field.type.kind) {
    case TypeKind::kBoolean:
      return in.ReadBoolean(stored);
    case TypeKind::kFloat:
    case TypeKind::kDouble:
      return in.ReadFloating(stored);
    case TypeKind::kString:
    case TypeKind::kFixed:
    case TypeKind::kBinary:
      return std::string(in.ReadBinary(stored));
    case TypeKind::kDecimal:
    case TypeKind::kUuid:
      break;
    default:
      return in.ReadInteger(stored);
  }
  const std::string_view bytes = in.ReadBinary(stored);
  // Avro's own form of a UUID is its text.
  if (stored.kind == AvroType::Kind::kString) return ParseDefaultValue(field, std::string(bytes));
  Literal value = table::FromBytes(bytes, field.type);
  if (table::IsNull(value)) {
    throw Error(Code::kCorrupt, "partition field \"{}\" has a malformed value", field.name);
  }
  return value;
}

}  // namespace

PartitionDecoder::PartitionDecoder(const Metadata& metadata, const PartitionSpec& spec)
    : schema_(metadata.PartitionSchema(spec)) {
  for (const PartitionField& field : spec.fields) {
    const table::Field* source = metadata.FindField(field.source_id);
    typed_.push_back(source != nullptr && Accepts(field.transform, source->type) &&
                     field.transform.kind != Transform::Kind::kVoid);
  }
}

bool PartitionDecoder::has_fixed() const {
  return std::ranges::any_of(schema_.fields, [](const table::Field& field) {
    return field.type.kind == TypeKind::kFixed;
  });
}

void PartitionDecoder::Read(AvroDecoder& in, const AvroType& record, std::vector<Literal>& values) {
  if (matched_ != &record) Match(record);
  values.clear();
  values.resize(size());
  for (size_t i = 0; i < record.children.size(); ++i) {
    const AvroType* stored = in.Resolve(*record.children[i].type);
    if (stored == nullptr) continue;
    if (const std::optional<size_t> at = positions_[i]) {
      values[*at] = ReadValue(in, *stored, *at);
    } else {
      in.Skip(*stored);
    }
  }
}

Literal PartitionDecoder::ReadValue(AvroDecoder& in, const AvroType& stored, size_t at) const {
  const table::Field& field = schema_.fields[at];
  const bool fixed = field.type.kind == TypeKind::kFixed && stored.kind == AvroType::Kind::kFixed;
  if (fixed && fixed_lengths_ && in.ReadLong() != field.type.length) {
    throw Error(Code::kCorrupt, "partition field \"{}\" has the wrong length", field.name);
  }
  return typed_[at] ? ReadTyped(in, stored, field) : ReadUntyped(in, stored);
}

void PartitionDecoder::Match(const AvroType& record) {
  AvroDecoder::Expect(record, AvroType::Kind::kRecord);
  positions_.assign(record.children.size(), std::nullopt);
  bool complete = true;
  for (size_t i = 0; i < size(); ++i) {
    const std::optional id = static_cast<int32_t>(schema_.fields[i].id);
    const auto stored = std::ranges::find(record.children, id, &codec::AvroField::id);
    if (stored != record.children.end()) {
      positions_[stored - record.children.begin()] = i;
    } else if (typed_[i]) {
      complete = false;
    }
  }
  // Some writers leave the ids out, or number the fields afresh.
  if (!complete) {
    if (positions_.size() != size()) {
      throw Error(Code::kCorrupt, "its partition fields are not those of its spec");
    }
    for (size_t i = 0; i < size(); ++i) positions_[i] = i;
  }
  matched_ = &record;
}

}  // namespace tarn::iceberg
