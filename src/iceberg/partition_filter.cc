#include "iceberg/partition_filter.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "table/table.h"

namespace tarn::iceberg {
namespace {

using table::Literal;
using table::Predicate;
using Kind = Transform::Kind;
using Op = Predicate::Op;

// The next value of a type that has one, else `value`.
Literal Step(const Literal& value, int by) {
  if (const auto* decimal = std::get_if<table::Int128>(&value)) return *decimal + by;
  const auto* number = std::get_if<int64_t>(&value);
  if (number == nullptr || *number == (by < 0 ? INT64_MIN : INT64_MAX)) return value;
  return *number + by;
}

const table::Type kInt{.kind = table::TypeKind::kInt};
const table::Type kLong{.kind = table::TypeKind::kLong};

// Projects conditions on one column onto one partition field that derives from it.
class Projector {
 public:
  Projector(const PartitionField& field, const table::Type& source)
      : field_(field),
        source_(source.kind == table::TypeKind::kInt ? kLong : source),
        kind_(field.transform.kind) {}

  Predicate Project(const Predicate& filter) const {
    if (!Accepts(field_.transform, source_) || kind_ == Kind::kVoid) return {};
    if (kind_ == Kind::kIdentity || filter.op == Op::kIsNull || filter.op == Op::kNotNull) {
      return On(filter.op, filter.values);
    }
    if (filter.op == Op::kEq || filter.op == Op::kIn) return AnyOf(filter.values);
    if (kind_ == Kind::kBucket || filter.op == Op::kNe) return On(Op::kNotNull, {});
    const Literal& value = filter.values.at(0);
    if (filter.op == Op::kLt) return AtMost(Step(value, -1));
    if (filter.op == Op::kGt) return AtLeast(Step(value, 1));
    return filter.op == Op::kLe ? AtMost(value) : AtLeast(value);
  }

 private:
  Predicate On(Op op, std::vector<Literal> values) const {
    return {.op = op, .field = field_.id, .values = std::move(values)};
  }

  Literal Apply(const Literal& value) const {
    return iceberg::Apply(field_.transform, source_, value);
  }

  // Java up to 0.10.0 stored times before 1970 one unit too high.
  bool MayBeStoredHigher(const Literal& partition) const {
    return kind_ != Kind::kBucket && kind_ != Kind::kTruncate && std::get<int64_t>(partition) < 0;
  }

  // Truncating the lowest integers gives one of the highest. Which they are depends on the type
  // that the column had when the file was written.
  void AddWrapped(const Literal& value, std::vector<Literal>& partitions) const {
    const auto* number = std::get_if<int64_t>(&value);
    if (kind_ != Kind::kTruncate || number == nullptr) return;
    const table::Type& type = std::in_range<int32_t>(*number) ? kInt : kLong;
    Literal partition = iceberg::Apply(field_.transform, type, value);
    if (table::Compare(partition, value) > 0) partitions.push_back(std::move(partition));
  }

  Predicate AnyOf(const std::vector<Literal>& values) const {
    std::vector<Literal> partitions;
    for (const Literal& value : values) {
      partitions.push_back(Apply(value));
      if (MayBeStoredHigher(partitions.back())) partitions.push_back(Step(partitions.back(), 1));
      AddWrapped(value, partitions);
    }
    return On(Op::kIn, std::move(partitions));
  }

  Predicate AtLeast(const Literal& value) const {
    const Literal lowest = Apply(value);
    const bool wraps = kind_ == Kind::kTruncate && table::Compare(lowest, value) > 0;
    return wraps ? Predicate() : On(Op::kGe, {lowest});
  }

  Predicate AtMost(const Literal& value) const {
    const Literal highest = Apply(value);
    Predicate result = On(Op::kLe, {MayBeStoredHigher(highest) ? Step(highest, 1) : highest});
    if (!std::holds_alternative<int64_t>(value)) return result;
    std::vector<Literal> wrapped;
    for (const int64_t lowest : {int64_t{INT32_MIN}, INT64_MIN}) AddWrapped(lowest, wrapped);
    if (wrapped.empty()) return result;
    return {.op = Op::kOr, .children = {std::move(result), On(Op::kIn, std::move(wrapped))}};
  }

  const PartitionField& field_;
  const table::Type& source_;
  Kind kind_;
};

Predicate Project(const Predicate& filter, const table::Schema& schema, const PartitionSpec& spec) {
  if (filter.op == Op::kTrue || filter.op == Op::kFalse) return filter;
  Predicate result{.op = filter.op == Op::kOr ? Op::kOr : Op::kAnd};
  if (filter.op == Op::kAnd || filter.op == Op::kOr) {
    for (const Predicate& child : filter.children) {
      result.children.push_back(Project(child, schema, spec));
    }
  } else if (const table::Field* source = table::FindColumn(schema.fields, filter.field)) {
    for (const PartitionField& field : spec.fields) {
      if (field.source_id != filter.field) continue;
      result.children.push_back(Projector(field, source->type).Project(filter));
    }
  }
  return result;
}

bool Holds(Op op, const Literal& left, const Literal& right) {
  // Equality first, so that the two zeros are equal.
  const auto order = left == right ? std::strong_ordering::equal : table::Compare(left, right);
  if (order < 0) return op == Op::kLt || op == Op::kLe || op == Op::kNe;
  if (order > 0) return op == Op::kGt || op == Op::kGe || op == Op::kNe;
  return op == Op::kEq || op == Op::kIn || op == Op::kLe || op == Op::kGe;
}

// `value_of` gives the value of a partition field.
template <typename ValueOf>
bool Matches(const Predicate& filter, const ValueOf& value_of) {
  const auto matches = [&](const Predicate& child) { return Matches(child, value_of); };
  if (filter.op == Op::kTrue || filter.op == Op::kFalse) return filter.op == Op::kTrue;
  if (filter.op == Op::kAnd) return std::ranges::all_of(filter.children, matches);
  if (filter.op == Op::kOr) return std::ranges::any_of(filter.children, matches);
  const Literal& value = value_of(filter.field);
  if (table::IsNull(value)) return filter.op == Op::kIsNull;
  return filter.op == Op::kNotNull || std::ranges::any_of(filter.values, [&](const Literal& other) {
           return Holds(filter.op, value, other);
         });
}

}  // namespace

PartitionFilter::PartitionFilter(const Predicate& filter, const table::Schema& schema,
                                 const Metadata& metadata, const PartitionSpec& spec)
    : schema_(metadata.PartitionSchema(spec)), projected_(Project(filter, schema, spec)) {}

bool PartitionFilter::MayMatch(const std::vector<Literal>& partition) const {
  return Matches(projected_, [&](table::FieldId id) -> const Literal& {
    const auto field = std::ranges::find(schema_.fields, id, &table::Field::id);
    return partition.at(field - schema_.fields.begin());
  });
}

bool PartitionFilter::MayMatch(const ManifestFile& manifest) const {
  table::DataFile as_file;
  if (manifest.partitions && manifest.partitions->size() == schema_.fields.size()) {
    for (size_t i = 0; i < schema_.fields.size(); ++i) {
      as_file.stats[schema_.fields[i].id] = (*manifest.partitions)[i].ToStats();
    }
  }
  return table::MayMatch(projected_, schema_, as_file);
}

bool PartitionValueMayMatch(const Predicate& condition, const table::Type& source,
                            const PartitionField& field, const Literal& value) {
  return Matches(Projector(field, source).Project(condition),
                 [&](table::FieldId /*id*/) -> const Literal& { return value; });
}

PartitionFilters::PartitionFilters(const Predicate& filter, const table::Schema& schema,
                                   const Metadata& metadata) {
  for (const PartitionSpec& spec : metadata.specs) {
    by_spec_.try_emplace(spec.id, filter, schema, metadata, spec);
  }
}

const PartitionFilter& PartitionFilters::For(const ManifestFile& manifest) const {
  const auto found = by_spec_.find(manifest.spec_id);
  if (found != by_spec_.end()) return found->second;
  throw Error(Code::kCorrupt, "{} has the unknown partition spec {}", manifest.path,
              manifest.spec_id);
}

}  // namespace tarn::iceberg
