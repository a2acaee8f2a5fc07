#include <algorithm>
#include <utility>

#include "base/error.h"
#include "iceberg/column_path.h"
#include "iceberg/definition_change.h"
#include "iceberg/draft.h"
#include "iceberg/schema_rules.h"
#include "table/table.h"

namespace tarn::iceberg {
namespace {

using Kind = Transform::Kind;
using Fields = std::vector<PartitionField>;

std::string Describe(const Term& term) {
  const std::string column = Dotted(term.column);
  if (term.transform.kind == Kind::kIdentity) return column;
  return Format("{}({})", ToString(term.transform), column);
}

table::FieldId SourceOf(const Draft& draft, const Term& term, std::string_view verb) {
  const table::Field& source = FindColumn(draft.schema, term.column);
  if (table::FindColumn(draft.schema.fields, source.id) == nullptr) {
    throw Error(Code::kInvalid, "cannot {} by \"{}\", which lies in a list or a map", verb,
                Dotted(term.column));
  }
  if (!Accepts(term.transform, source.type)) {
    throw Error(Code::kInvalid, "cannot {} by {} of column \"{}\", whose type is {}", verb,
                ToString(term.transform), Dotted(term.column), table::ToString(source.type));
  }
  return source.id;
}

// Iceberg Java puts the number of buckets, or the width, only in the name of a field added later.
std::string DefaultName(const Draft& draft, const PartitionField& field, bool with_argument) {
  const std::string column = Dotted(PathOf(draft.schema, field.source_id));
  const std::string argument = with_argument ? Format("_{}", field.transform.argument) : "";
  switch (field.transform.kind) {
    case Kind::kIdentity:
      return column;
    case Kind::kBucket:
      return column + "_bucket" + argument;
    case Kind::kTruncate:
      return column + "_trunc" + argument;
    case Kind::kVoid:
      return column + "_null";
    default:
      return column + "_" + ToString(field.transform);
  }
}

// It has no id yet, and a name only if the term gives one.
PartitionField Bind(const Draft& draft, const PartitionTerm& term) {
  return {.source_id = SourceOf(draft, term.term, "partition"),
          .name = term.name,
          .transform = term.term.transform};
}

template <typename Range>
auto FindSame(Range& fields, const PartitionField& wanted) {
  return std::ranges::find_if(fields, [&](const PartitionField& field) {
    return field.source_id == wanted.source_id && field.transform == wanted.transform;
  });
}

bool IsTime(const PartitionField& field) {
  return field.transform.kind >= Kind::kYear && field.transform.kind <= Kind::kHour;
}

Fields BindAll(const Draft& draft, const std::vector<PartitionTerm>& terms) {
  Fields fields;
  for (const PartitionTerm& term : terms) {
    PartitionField field = Bind(draft, term);
    const auto covers = [&](const PartitionField& other) {
      return other.source_id == field.source_id &&
             (other.transform == field.transform || (IsTime(other) && IsTime(field)));
    };
    if (std::ranges::any_of(fields, covers)) {
      throw Error(Code::kInvalid, "the partition field {} is redundant; keep one for that column",
                  Describe(term.term));
    }
    fields.push_back(std::move(field));
  }
  return fields;
}

table::FieldId NewId(Draft& draft) {
  if (draft.last_partition_id == INT32_MAX) throw Error(Code::kInvalid, "no partition id is left");
  return table::FieldId{++draft.last_partition_id};
}

// Format v1 tells fields by position, so there a dropped one stays, with no values.
void Remove(Draft& draft, table::FieldId id) {
  const auto field = std::ranges::find(draft.partitioning, id, &PartitionField::id);
  if (draft.format_version == 1) {
    field->transform = {.kind = Kind::kVoid};
  } else {
    draft.partitioning.erase(field);
  }
}

void FreeName(Draft& draft, const std::string& name) {
  const auto holder = std::ranges::find(draft.partitioning, name, &PartitionField::name);
  if (holder == draft.partitioning.end()) return;
  if (holder->transform.kind != Kind::kVoid) {
    throw Error(Code::kExists, "there is a partition field \"{}\" already; name this one with AS",
                name);
  }
  holder->name += Format("_{}", static_cast<int32_t>(holder->id));
}

void Rename(Draft& draft, PartitionField& field, const std::string& name) {
  if (name.empty() || name == field.name) return;
  FreeName(draft, name);
  field.name = name;
}

// A field that an earlier spec had gets its id and name back.
void Append(Draft& draft, PartitionField field) {
  bool known = false;
  for (const PartitionSpec& spec : draft.base.specs) {
    const auto old = FindSame(spec.fields, field);
    if (draft.format_version == 1 || old == spec.fields.end()) continue;
    const bool taken = std::ranges::count(draft.partitioning, old->id, &PartitionField::id) > 0;
    known = !taken && (field.name.empty() || field.name == old->name);
    if (!known) continue;
    field = *old;
    break;
  }
  if (!known) field.id = NewId(draft);
  if (field.name.empty()) field.name = DefaultName(draft, field, true);
  FreeName(draft, field.name);
  draft.partitioning.push_back(std::move(field));
}

PartitionField& FindToDrop(Draft& draft, const Term& term) {
  Fields& fields = draft.partitioning;
  auto found = fields.end();
  if (const FieldChain chain = ChainTo(draft.schema, term.column); !chain.empty()) {
    found = FindSame(fields, {.source_id = chain.back()->id, .transform = term.transform});
  }
  if (found == fields.end() && term.transform.kind == Kind::kIdentity) {
    found = std::ranges::find(fields, Dotted(term.column), &PartitionField::name);
  }
  if (found != fields.end()) return *found;
  std::string names;
  for (const PartitionField& field : fields) names += (names.empty() ? "" : ", ") + field.name;
  throw Error(Code::kNotFound, "it has no partition field {}; it has {}", Describe(term),
              names.empty() ? "none" : names);
}

}  // namespace

void Alter(Draft& draft, const ChangePartitionField& change) {
  PartitionField* dropped = change.drop ? &FindToDrop(draft, *change.drop) : nullptr;
  if (!change.add) {
    if (dropped != nullptr) Remove(draft, dropped->id);
    return;
  }
  PartitionField added = Bind(draft, *change.add);
  if (const auto same = FindSame(draft.partitioning, added); same != draft.partitioning.end()) {
    if (&*same != dropped) {
      throw Error(Code::kExists, "it is partitioned by {} already", Describe(change.add->term));
    }
    Rename(draft, *same, added.name);
    return;
  }
  if (dropped != nullptr) Remove(draft, dropped->id);
  Append(draft, std::move(added));
}

void Alter(Draft& draft, const SetPartitioning& set) {
  const Fields wanted = BindAll(draft, set.terms);
  for (const PartitionField& field : Fields(draft.partitioning)) {
    if (FindSame(wanted, field) == wanted.end()) Remove(draft, field.id);
  }
  for (const PartitionField& field : wanted) {
    const auto same = FindSame(draft.partitioning, field);
    if (same == draft.partitioning.end()) {
      Append(draft, field);
    } else {
      Rename(draft, *same, field.name);
    }
  }
  if (draft.format_version == 1) return;
  std::ranges::stable_sort(draft.partitioning, {},
                           [&](const PartitionField& field) { return FindSame(wanted, field); });
}

void Alter(Draft& draft, const SetOrder& set) {
  draft.order.clear();
  for (const SortTerm& term : set.terms) {
    draft.order.push_back({.source_id = SourceOf(draft, term.term, "sort"),
                           .transform = term.term.transform,
                           .descending = term.descending,
                           .nulls_first = term.nulls_first});
  }
}

void DefinePartitioning(Draft& draft, const std::vector<PartitionTerm>& terms) {
  Fields wanted = BindAll(draft, terms);
  for (const PartitionField& field : Fields(draft.partitioning)) {
    if (draft.format_version > 1 || FindSame(wanted, field) == wanted.end())
      Remove(draft, field.id);
  }
  for (PartitionField& field : wanted) {
    if (field.name.empty()) field.name = DefaultName(draft, field, false);
    if (const auto kept = FindSame(draft.partitioning, field); kept != draft.partitioning.end()) {
      Rename(draft, *kept, field.name);
      continue;
    }
    for (const PartitionSpec& spec : draft.base.specs) {
      const auto old = FindSame(spec.fields, field);
      if (draft.format_version > 1 && old != spec.fields.end())
        field.id = std::max(field.id, old->id);
    }
    if (field.id == table::FieldId{}) field.id = NewId(draft);
    FreeName(draft, field.name);
    draft.partitioning.push_back(field);
  }
}

PartitionSpec SpecFor(const std::vector<PartitionTerm>& terms, const table::Schema& schema,
                      const Metadata* base, Random& random) {
  Metadata next;
  if (base != nullptr) {
    next.specs = base->specs;
    next.default_spec_id = base->default_spec_id;
    next.last_partition_id = base->last_partition_id;
  }
  next.schemas = {{.schema = schema}};
  Draft draft(next, random);
  DefinePartitioning(draft, terms);
  PartitionSpec spec{.fields = draft.partitioning};
  for (const PartitionSpec& old : next.specs) spec.id = std::max(spec.id, old.id + 1);
  const auto same = std::ranges::find(next.specs, spec.fields, &PartitionSpec::fields);
  spec = same != next.specs.end() ? *same : next.specs.emplace_back(spec);
  next.default_spec_id = spec.id;
  CheckSpecsFit(next);
  return spec;
}

}  // namespace tarn::iceberg
