#include <arrow/util/base64.h>

#include "base/error.h"
#include "iceberg/default_value.h"
#include "iceberg/inspect/columns.h"
#include "iceberg/inspect/stream.h"

namespace tarn::iceberg::inspect {
namespace {

using table::Row;
using table::Value;

// Rounds down, so that times before 1970 fall in the unit that holds them.
std::pair<int64_t, int64_t> Divide(int64_t value, int64_t unit) {
  const int64_t remainder = ((value % unit) + unit) % unit;
  return {(value - remainder) / unit, remainder};
}

std::string ValueText(const table::Literal& value, const table::Type& type) {
  using Kind = table::TypeKind;
  if (type.kind == Kind::kString) return std::get<std::string>(value);
  if (type.kind == Kind::kBinary || type.kind == Kind::kFixed) {
    return arrow::util::base64_encode(std::get<std::string>(value));
  }
  if (const double* real = std::get_if<double>(&value)) {
    const std::string text =
        type.kind == Kind::kFloat ? Format("{}", static_cast<float>(*real)) : Format("{}", *real);
    return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
  }
  try {
    std::string text = DefaultValueToJson({.type = type}, value);
    std::erase(text, '"');
    return text;
  } catch (const Error&) {
    // A time outside the years 1 to 9999 shows as it is stored.
    if (const int64_t* number = std::get_if<int64_t>(&value)) return std::to_string(*number);
    throw;
  }
}

// A partition value as people read it, such as 2026-01 for a month.
Value Readable(const Transform& transform, const table::Type& type,
               const std::optional<std::string>& bound) {
  const table::Literal value = bound ? table::FromBytes(*bound, type) : table::Literal();
  if (table::IsNull(value)) return Text("null");
  constexpr int64_t kEpochYear = 1970;
  switch (transform.kind) {
    case Transform::Kind::kYear:
      return Text(Format("{:04}", kEpochYear + std::get<int64_t>(value)));
    case Transform::Kind::kMonth: {
      const auto [years, month] = Divide(std::get<int64_t>(value), 12);
      return Text(Format("{:04}-{:02}", kEpochYear + years, month + 1));
    }
    case Transform::Kind::kHour: {
      const auto [day, hour] = Divide(std::get<int64_t>(value), 24);
      return Text(Format("{}-{:02}", ValueText(day, {.kind = table::TypeKind::kDate}), hour));
    }
    default:
      return Text(ValueText(value, type));
  }
}

Value Summaries(const Metadata& metadata, const ManifestFile& manifest) {
  if (!manifest.partitions) return {};
  const PartitionSpec& spec = metadata.SpecById(manifest.spec_id);
  const table::Schema types = metadata.PartitionSchema(spec);
  std::vector<Value> summaries;
  for (size_t i = 0; i < std::min(spec.fields.size(), manifest.partitions->size()); ++i) {
    const FieldSummary& summary = (*manifest.partitions)[i];
    const Transform& transform = spec.fields[i].transform;
    summaries.push_back(Items({Flag(summary.contains_null), Flag(summary.contains_nan),
                               Readable(transform, types.fields[i].type, summary.lower),
                               Readable(transform, types.fields[i].type, summary.upper)}));
  }
  return Items(std::move(summaries));
}

Row ToRow(const Metadata& metadata, const ManifestFile& manifest) {
  Row row{Number(manifest.deletes ? 1 : 0), Text(manifest.path), Number(manifest.size_bytes),
          Number(manifest.spec_id), Number(manifest.added_snapshot_id)};
  for (const bool deletes : {false, true}) {
    for (const auto count :
         {&ManifestCounts::added, &ManifestCounts::existing, &ManifestCounts::deleted}) {
      if (deletes != manifest.deletes) {
        row.push_back(Number(0));
      } else {
        row.push_back(manifest.counts ? Number((*manifest.counts.*count).files) : Value{});
      }
    }
  }
  row.push_back(Summaries(metadata, manifest));
  return row;
}

table::Schema Columns(Span span) {
  std::vector columns{Column("content", kInt), Column("path", kString), Column("length", kLong),
                      Column("partition_spec_id", kInt), Column("added_snapshot_id", kLong)};
  for (const std::string_view kind : {"data", "delete"}) {
    for (const std::string_view status : {"added", "existing", "deleted"}) {
      columns.push_back(Column(Format("{}_{}_files_count", status, kind), kInt));
    }
  }
  columns.push_back(
      Column("partition_summaries",
             List(Struct({Column("contains_null", kBoolean), Column("contains_nan", kBoolean),
                          Column("lower_bound", kString), Column("upper_bound", kString)}))));
  if (span == Span::kAllSnapshots) {
    columns.push_back(Column("reference_snapshot_id", kLong));
    columns.push_back(Column("key_metadata", kBinary));
  }
  return Numbered(std::move(columns));
}

}  // namespace

Result Manifests(const Source& source, Span span) {
  return MakeStream(Columns(span), [source, span](const table::Schema& schema) {
    const Table& table = *source;
    return Chain(SnapshotsOf(table, span), [&table, &schema, span](const Snapshot* snapshot) {
      return RowBatches(schema, ReaderOf(table).AllManifests(snapshot),
                        [&table, snapshot, span](const ManifestFile& manifest) {
                          Row row = ToRow(table.metadata(), manifest);
                          if (span == Span::kAllSnapshots) {
                            row.insert(row.end(), {Number(snapshot->id), Value{}});
                          }
                          return row;
                        });
    });
  });
}

}  // namespace tarn::iceberg::inspect
