#include "source/mysql/key_ranges.h"

#include <algorithm>
#include <map>

#include "base/hex.h"
#include "source/mysql/bytes.h"

namespace tarn::source::mysql {
namespace {

// Past this many values of the key for each row, equal steps would give uneven ranges.
constexpr int64_t kMaxSparseness = 8;

using Bound = std::vector<std::string>;  // A constant for each column.

// An index of the table's key, and as many of its first columns as constants can be compared with.
struct Key {
  std::string from;
  std::vector<const ShapeColumn*> columns;
};

bool IsComparable(const ColumnType& type) {
  return type.family == Family::kInteger || type.family == Family::kDecimal ||
         (type.family >= Family::kDate && type.family <= Family::kVarChar) || type.is_bytes();
}

Key FindKey(Connection& connection, const Shape& shape) {
  std::map<std::string, std::vector<Row>> indexes;
  for (const Row& row : connection.Query(Format(
           "SELECT index_name, column_name, collation, sub_part FROM information_schema.statistics "
           "WHERE table_schema = {} AND table_name = {} AND non_unique = 0 AND is_visible = 'YES' "
           "ORDER BY seq_in_index",
           QuoteText(shape.name.schema), QuoteText(shape.name.table)))) {
    indexes[row[0]].push_back(row);
  }
  const auto column_of = [&](const Row& part) {
    const auto found = std::ranges::find(shape.columns, part[1], &ShapeColumn::name);
    return found != shape.columns.end() && found->key ? &*found : nullptr;
  };
  auto index = indexes.find("PRIMARY");
  if (index == indexes.end()) {
    index = std::ranges::find_if(
        indexes, [&](auto& one) { return std::ranges::all_of(one.second, column_of); });
  }
  if (index == indexes.end()) return {};
  Key key{Format("{} FORCE INDEX ({})", shape.name.ForSql(), QuoteName(index->first))};
  for (const Row& part : index->second) {
    const ShapeColumn* column = column_of(part);
    const bool whole_and_in_line = part[3].empty() && part[2] == index->second.front()[2];
    if (column == nullptr || !whole_and_in_line || !IsComparable(column->type)) break;
    key.columns.push_back(column);
  }
  return key;
}

// The server finds no range for a comparison of whole rows, so it is spelled out.
std::string Compare(const Key& key, const Bound& bound, std::string_view sign, bool or_equal) {
  std::string condition;
  for (size_t i = bound.size(); i-- > 0;) {
    const std::string name = QuoteName(key.columns[i]->name);
    condition = condition.empty()
                    ? Format("{} {}{} {}", name, sign, or_equal ? "=" : "", bound[i])
                    : Format("({0} {1} {2} OR {0} = {2} AND {3})", name, sign, bound[i], condition);
  }
  return condition;
}

std::string Constant(const ColumnType& type, std::string_view value, const Collation& collation) {
  if (type.is_bytes()) return Format("x'{}'", EncodeHex(value));
  if (type.is_text()) {
    return Format("_{} x'{}' COLLATE {}", collation.charset, EncodeHex(value),
                  QuoteName(collation.name));
  }
  return type.family <= Family::kDecimal ? std::string(value) : QuoteText(value);
}

// Empty unless the first column is an integer whose values lie close together.
std::vector<Bound> EqualSteps(Connection& connection, const Key& key, int64_t rows, int64_t count) {
  if (key.columns.front()->type.family != Family::kInteger) return {};
  const Row ends = connection.Query(Format("SELECT MIN({0}), MAX({0}) FROM {1}",
                                           QuoteName(key.columns.front()->name), key.from))[0];
  const table::Int128 first = ToInteger(ends[0]);
  const table::Int128 span = ToInteger(ends[1]) - first + 1;
  if (span < count || span > table::Int128{rows} * kMaxSparseness) return {};
  std::vector<Bound> bounds;
  for (int64_t i = 1; i < count; ++i) {
    bounds.push_back({std::to_string(static_cast<int64_t>(first + (span * i / count)))});
  }
  return bounds;
}

std::vector<Bound> WalkIndex(Connection& connection, const Charsets& charsets, const Key& key,
                             int64_t step) {
  std::string names;
  for (const ShapeColumn* column : key.columns)
    names += (names.empty() ? "" : ", ") + QuoteName(column->name);
  std::vector<Bound> bounds;
  for (size_t found = 0; found == bounds.size(); ++found) {
    const std::string after = bounds.empty() ? "TRUE" : Compare(key, bounds.back(), ">", false);
    connection.Stream(
        Format("SELECT {0} FROM {1} WHERE {2} ORDER BY {0} LIMIT {3}, 1", names, key.from, after,
               step),
        [&](const RawRow& row) {
          Bound& bound = bounds.emplace_back();
          for (size_t i = 0; i < key.columns.size(); ++i) {
            bound.push_back(Constant(key.columns[i]->type, {row.values[i], row.sizes[i]},
                                     charsets.Describe(row.collations[i])));
          }
        });
  }
  return bounds;
}

}  // namespace

std::vector<Range> PlanRanges(Connection& connection, const Charsets& charsets, const Table& table,
                              size_t readers, int64_t range_bytes) {
  const Name& name = table.shape.name;
  const std::vector<Row> sizes =
      connection.Query(Format("SELECT data_length, table_rows FROM information_schema.tables "
                              "WHERE table_schema = {} AND table_name = {}",
                              QuoteText(name.schema), QuoteText(name.table)));
  if (sizes.empty()) throw Error(Code::kConflict, "it is gone");
  const int64_t bytes = ToInteger(sizes[0][0]);
  const int64_t rows = ToInteger(sizes[0][1]);
  const int64_t count = std::min(CountRanges(bytes, readers, range_bytes), rows);
  const Key key = count > 1 && table.unique_key ? FindKey(connection, table.shape) : Key();
  std::vector<Bound> bounds;
  if (!key.columns.empty()) {
    bounds = EqualSteps(connection, key, rows, count);
    if (bounds.empty()) bounds = WalkIndex(connection, charsets, key, (rows / count) + 1);
  }
  std::vector<Range> ranges;
  for (size_t i = 0; i <= bounds.size(); ++i) {
    ranges.push_back({Format("{} AND {}", i == 0 ? "TRUE" : Compare(key, bounds[i - 1], ">", true),
                             i == bounds.size() ? "TRUE" : Compare(key, bounds[i], "<", false)),
                      bytes / (std::ssize(bounds) + 1)});
  }
  return ranges;
}

}  // namespace tarn::source::mysql
