#include "dml/overwrite.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "base/parallel.h"
#include "dml/survivors.h"
#include "scan/reader.h"

namespace tarn::dml {
namespace {

using Fields = std::vector<iceberg::PartitionField>;
using Kind = iceberg::Transform::Kind;
using Op = table::Predicate::Op;
using table::Predicate;
using table::ScanTask;

// The columns that hold the sources of `fields`.
table::Schema Sources(const table::Schema& schema, const Fields& fields) {
  table::Schema sources;
  for (const table::Field& column : schema.fields) {
    if (std::ranges::any_of(fields, [&](const iceberg::PartitionField& field) {
          return field.source_id == column.id ||
                 table::FindColumn(column.type.children, field.source_id) != nullptr;
        })) {
      sources.fields.push_back(column);
    }
  }
  return sources;
}

// Deletes the rows of `tasks` whose values of `fields` match.
void DeleteRows(const Workspace& workspace, const std::vector<ScanTask>& tasks,
                const Fields& fields, const std::function<bool(const Tuple&)>& matches,
                scan::PositionDeletes& earlier, Target& target) {
  const table::Schema sources = Sources(target.schema(), fields);
  earlier.Prefetch(tasks);
  ParallelFor(tasks.size(), CountReaders(workspace), [&](size_t i) {
    scan::Reader reader(workspace.env(), tasks[i], sources, earlier);
    while (const auto rows = reader.Next()) {
      workspace.ThrowIfStopped();
      const PartitionGroups groups(sources, fields, *rows, workspace.env().memory.pool());
      std::vector<bool> matched(groups.size());
      for (size_t group = 0; group < groups.size(); ++group) {
        matched[group] = matches(groups.TupleOf(group));
      }
      std::vector<int64_t> positions;
      for (int64_t row = 0; row < rows->num_rows(); ++row) {
        if (matched[groups.of_rows()[row]]) positions.push_back(reader.positions()[row]);
      }
      const auto repeated = std::make_unique<bool[]>(positions.size());
      target.Delete(tasks[i].path_in_deletes(), positions, {repeated.get(), positions.size()});
    }
  });
}

// The first value of a year, month, day or hour, as a date or a timestamp. Absent if it is far off.
std::optional<int64_t> StartOf(Kind unit, int64_t number, table::TypeKind source) {
  namespace chrono = std::chrono;
  constexpr int64_t kMaxYears = 20'000;
  const int64_t per_year = unit == Kind::kYear ? 1 : unit == Kind::kMonth ? 12 : 365;
  if (std::abs(number) > kMaxYears * per_year) return std::nullopt;
  if (unit == Kind::kHour) return chrono::microseconds(chrono::hours(number)).count();
  chrono::days days(number);
  if (unit != Kind::kDay) {
    const chrono::months months(unit == Kind::kYear ? number * 12 : number);
    days = chrono::sys_days(((chrono::year(1970) / 1) + months) / 1).time_since_epoch();
  }
  return source == table::TypeKind::kDate ? days.count() : chrono::microseconds(days).count();
}

// What holds for every row whose value of the field at `index` is that of one of `partitions`.
Predicate Cover(const iceberg::PartitionField& field, size_t index, const Partitions& partitions,
                const table::Schema& schema) {
  const Kind kind = field.transform.kind;
  if (kind == Kind::kBucket || kind == Kind::kTruncate || kind == Kind::kVoid) return {};
  Predicate any{.op = Op::kOr};
  Partitions distinct;
  for (const Tuple& partition : partitions) distinct.insert({partition[index]});
  if (distinct.erase(Tuple(1)) > 0) any.children.push_back({Op::kIsNull, field.source_id});
  if (distinct.empty()) return any;
  if (kind == Kind::kIdentity) {
    Predicate& in = any.children.emplace_back(Op::kIn, field.source_id);
    for (const Tuple& value : distinct) in.values.push_back(value.front());
    return any;
  }
  const table::TypeKind source = schema.Find(field.source_id)->type.kind;
  const auto begin = StartOf(kind, std::get<int64_t>(distinct.begin()->front()), source);
  const auto end = StartOf(kind, std::get<int64_t>(distinct.rbegin()->front()) + 1, source);
  if (!begin || !end) return {};
  any.children.push_back(
      {.op = Op::kAnd,
       .children = {{Op::kGe, field.source_id, {*begin}}, {Op::kLt, field.source_id, {*end}}}});
  return any;
}

// What the tuples of one spec tell of rows' places in some partitions of the current spec.
class SharedFields {
 public:
  SharedFields(const Fields& current, const Fields& other, const Partitions& partitions) {
    std::vector<size_t> own_places;
    for (size_t i = 0; i < current.size(); ++i) {
      if (current[i].transform.kind == Kind::kVoid) continue;
      const auto same = std::ranges::find_if(other, [&](const iceberg::PartitionField& field) {
        return field.source_id == current[i].source_id && field.transform == current[i].transform;
      });
      all_ = all_ && same != other.end();
      if (same == other.end()) continue;
      own_places.push_back(i);
      places_.push_back(same - other.begin());
    }
    for (const Tuple& partition : partitions) wanted_.insert(Project(partition, own_places));
  }

  bool MayMatch(const Tuple& tuple) const { return wanted_.contains(Project(tuple, places_)); }
  bool all() const { return all_; }  // Whether that settles it.

 private:
  static Tuple Project(const Tuple& tuple, const std::vector<size_t>& places) {
    Tuple projected;
    for (const size_t place : places) projected.push_back(tuple.at(place));
    return projected;
  }

  std::vector<size_t> places_;
  Partitions wanted_;
  bool all_ = true;
};

}  // namespace

void DeleteValues(const Workspace& workspace,
                  const std::map<table::FieldId, table::Literal>& values,
                  scan::PositionDeletes& earlier, Target& target) {
  if (values.empty()) return target.DeleteAll();
  Predicate filter{.op = Op::kAnd};
  Fields fields;
  Tuple wanted;
  for (const auto& [id, value] : values) {
    filter.children.push_back(table::IsNull(value) ? Predicate{Op::kIsNull, id}
                                                   : Predicate{Op::kEq, id, {value}});
    fields.push_back({.source_id = id});
    wanted.push_back(value);
  }
  std::vector<ScanTask> unsure;
  for (ScanTask& task : target.PlanScan(filter)) {
    if (target.MustMatch(filter, task)) {
      target.DeleteFile(task.path_in_deletes());
    } else {
      unsure.push_back(std::move(task));
    }
  }
  const auto matches = [&wanted](const Tuple& tuple) {
    return std::ranges::equal(tuple, wanted, [](const auto& left, const auto& right) {
      return left == right || (table::IsNaN(left) && table::IsNaN(right));
    });
  };
  DeleteRows(workspace, unsure, fields, matches, earlier, target);
}

void DeletePartitions(const Workspace& workspace, const Partitions& partitions,
                      scan::PositionDeletes& earlier, Target& target) {
  const iceberg::Metadata& metadata = target.metadata();
  if (metadata.spec().unpartitioned()) return target.DeleteAll();
  const Fields& fields = metadata.spec().fields;
  Predicate filter{.op = Op::kAnd};
  for (size_t i = 0; i < fields.size(); ++i) {
    filter.children.push_back(Cover(fields[i], i, partitions, target.schema()));
  }
  std::map<int32_t, SharedFields> specs;
  std::vector<ScanTask> unsure;
  for (ScanTask& task : target.PlanScan(filter)) {
    const int32_t id = task.file.spec_id;
    const SharedFields& shared =
        specs.try_emplace(id, fields, metadata.SpecById(id).fields, partitions).first->second;
    if (!shared.MayMatch(task.file.partition)) continue;
    if (shared.all()) {
      target.DeleteFile(task.path_in_deletes());
    } else {
      unsure.push_back(std::move(task));
    }
  }
  const auto matches = [&partitions](const Tuple& tuple) { return partitions.contains(tuple); };
  DeleteRows(workspace, unsure, fields, matches, earlier, target);
}

}  // namespace tarn::dml
