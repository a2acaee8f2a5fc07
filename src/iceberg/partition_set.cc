#include "iceberg/partition_set.h"

#include <algorithm>
#include <array>

#include "table/contents.h"

namespace tarn::iceberg {
namespace {

using table::Literal;
using table::TypeKind;

bool MayHold(const table::Contents& contents, const Literal& value) {
  if (table::IsNull(value)) return contents.nulls;
  // Where the source column is lost, so is the type of the bounds.
  const auto comparable = [&](const Literal& bound) {
    return table::IsNull(bound) || bound.index() == value.index();
  };
  return !comparable(contents.lower) || !comparable(contents.upper) || contents.MayHoldEqual(value);
}

}  // namespace

std::string PartitionKey(int32_t spec_id, const std::vector<Literal>& partition) {
  // By a Literal's alternative. They are the widest, so that promotion changes nothing.
  static constexpr std::array kTypes = {TypeKind::kBinary, TypeKind::kBoolean, TypeKind::kLong,
                                        TypeKind::kDouble, TypeKind::kDecimal, TypeKind::kBinary};
  std::string key = std::to_string(spec_id);
  for (const Literal& value : partition) {
    if (table::IsNull(value) || table::IsNaN(value)) {
      key += table::IsNull(value) ? ",null" : ",nan";
    } else {
      const std::string bytes = table::ToBytes(value, {.kind = kTypes.at(value.index())});
      key.append(",").append(std::to_string(bytes.size())).append(":").append(bytes);
    }
  }
  return key;
}

void PartitionSet::Add(int32_t spec_id, const std::vector<Literal>& partition) {
  if (keys_.insert(PartitionKey(spec_id, partition)).second) by_spec_[spec_id].push_back(partition);
}

bool PartitionSet::MayBeIn(const ManifestFile& manifest, const Metadata& metadata) const {
  const auto partitions = by_spec_.find(manifest.spec_id);
  if (partitions == by_spec_.end()) return false;
  const table::Schema schema = metadata.PartitionSchema(metadata.SpecById(manifest.spec_id));
  if (!manifest.partitions || manifest.partitions->size() != schema.fields.size()) return true;
  std::vector<table::Contents> fields;
  for (const FieldSummary& summary : *manifest.partitions) {
    fields.push_back(
        table::DescribeContents(summary.ToStats(), schema.fields[fields.size()].type, 0));
  }
  return std::ranges::any_of(partitions->second, [&](const std::vector<Literal>& partition) {
    return std::ranges::equal(fields, partition, MayHold);
  });
}

}  // namespace tarn::iceberg
