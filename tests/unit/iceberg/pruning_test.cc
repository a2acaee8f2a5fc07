#include <cmath>

#include "iceberg/fixture.h"

namespace tarn::iceberg {
namespace {

using table::FieldId;
using table::Int128;
using table::Literal;
using table::Predicate;
using Op = Predicate::Op;

constexpr int64_t kHour = 3'600'000'000;
constexpr int64_t kDay = 24 * kHour;

struct Domain {
  const char* type;
  std::vector<const char*> transforms;
  std::vector<Literal> values;
};

// Each of `edges`, with its neighbours.
template <typename T>
std::vector<Literal> Around(std::initializer_list<T> edges) {
  std::vector<Literal> values;
  for (const T edge : edges) values.insert(values.end(), {edge - 1, edge, edge + 1});
  return values;
}

std::vector<Domain> Domains() {
  const std::vector numeric = {"identity", "bucket[3]", "truncate[10]", "void"};
  return {
      {"int", numeric, Around<int64_t>({INT32_MIN + 1, -10, 0, 10, INT32_MAX - 1})},
      {"long", numeric, Around<int64_t>({INT64_MIN + 1, -10, 0, 10, INT64_MAX - 1})},
      {"decimal(9,2)", numeric, Around<Int128>({-130, -10, 0, 10, 128})},
      {"string",
       {"identity", "bucket[3]", "truncate[2]"},
       {"", "a", "ab", "abc", "b", "é€x", "😎"}},
      {"binary", {"identity", "bucket[3]", "truncate[1]"}, {"", "a", "ab", "\x80", "\xFF\xFF"}},
      {"double", {"identity"}, {-HUGE_VAL, -1.0, -0.0, 0.0, 2.0, HUGE_VAL, std::nan("")}},
      {"date", {"year", "month", "day", "bucket[3]"}, Around<int64_t>({-365, -31, 0, 31, 365})},
      {"timestamp",
       {"year", "month", "day", "hour", "identity"},
       Around<int64_t>({-365 * kDay, -kDay, -kHour, 0, kHour, 31 * kDay, 365 * kDay})},
  };
}

// SQL's meaning, written without the code under test.
bool RowMatches(const Predicate& filter, const Literal& row) {
  const auto matches = [&](const Predicate& child) { return RowMatches(child, row); };
  if (filter.op == Op::kAnd) return std::ranges::all_of(filter.children, matches);
  if (filter.op == Op::kOr) return std::ranges::any_of(filter.children, matches);
  if (table::IsNull(row)) return filter.op == Op::kIsNull;
  const auto less = [](const Literal& left, const Literal& right) {
    return !table::IsNaN(left) && (table::IsNaN(right) || left < right);
  };
  return filter.op == Op::kNotNull || std::ranges::any_of(filter.values, [&](const Literal& value) {
           if (less(row, value)) return std::set{Op::kLt, Op::kLe, Op::kNe}.contains(filter.op);
           if (less(value, row)) return std::set{Op::kGt, Op::kGe, Op::kNe}.contains(filter.op);
           return std::set{Op::kEq, Op::kIn, Op::kLe, Op::kGe}.contains(filter.op);
         });
}

class Pruning : public TableFixture {
 protected:
  // A spec for each transform, and in each a file for each value. Half of them have statistics.
  void Fill(const Domain& domain) {
    const table::Field column = Column(1, "c", domain.type);
    Create({{column}});
    rows.clear();
    std::vector<Literal> values = domain.values;
    values.emplace_back();
    for (const char* name : domain.transforms) {
      const int32_t spec_id = metadata->specs.back().id + 1;
      Update({.updates = {AddSpec{{spec_id, {PartitionBy(1, name, 1000 + spec_id)}}}}});
      std::vector<table::DataFile> files;
      for (const Literal& value : values) {
        table::DataFile& file = files.emplace_back(Data(std::to_string(rows.size())));
        file.spec_id = spec_id;
        file.partition = {Apply(ParseTransform(name), column.type, value)};
        if (random.Next() % 2 == 0) file.stats[column.id] = Stats(value, column.type);
        rows.push_back(value);
        if (random.Next() % 4 == 0) Add(std::exchange(files, {}));
      }
      Add(files);
    }
  }

  static table::ColumnStats Stats(const Literal& value, const table::Type& type) {
    table::ColumnStats stats{
        .values = 1, .nulls = table::IsNull(value), .nans = table::IsNaN(value)};
    if (stats.nulls == 0 && stats.nans == 0)
      stats.lower = stats.upper = table::ToBytes(value, type);
    return stats;
  }

  // Files of several rows, with bounds that are loose, and statistics that are partly missing.
  void FillWithManyRows(const Domain& domain) {
    const table::Field column = Column(1, "c", domain.type);
    Create({{column}});
    for (const char* name : domain.transforms) {
      const int32_t spec_id = metadata->specs.back().id + 1;
      Update({.updates = {AddSpec{{spec_id, {PartitionBy(1, name, 1000 + spec_id)}}}}});
      std::vector<table::DataFile> files;
      for (int i = 0; i < 25; ++i) {
        table::DataFile& file = files.emplace_back(Data(random.Uuid()));
        file.spec_id = spec_id;
        std::vector<Literal>& values = contents[file.path];
        for (uint64_t tries = 1 + (random.Next() % 6); tries > 0; --tries) {
          const Literal value = Chance(8) ? Literal() : Pick(domain);
          const Literal partition = Apply(ParseTransform(name), column.type, value);
          if (values.empty()) file.partition = {partition};
          if (values.empty() || partition == file.partition[0]) values.push_back(value);
        }
        file.rows = std::ssize(values);
        if (!Chance(3)) file.stats[column.id] = LooseStats(values, column.type, domain);
        if (Chance(2)) StoreAsOldJava(name, file.partition[0]);
      }
      Add(files);
    }
  }

  static void StoreAsOldJava(const std::string& transform, Literal& partition) {
    if (!std::set<std::string>{"year", "month", "day", "hour"}.contains(transform)) return;
    if (auto* unit = std::get_if<int64_t>(&partition); unit != nullptr && *unit < 0) ++*unit;
  }

  table::ColumnStats LooseStats(std::vector<Literal> values, const table::Type& type,
                                const Domain& domain) {
    table::ColumnStats stats{.values = std::ssize(values),
                             .nulls = std::erase_if(values, table::IsNull),
                             .nans = std::erase_if(values, table::IsNaN)};
    if (const Literal other = Pick(domain); Chance(4) && !table::IsNaN(other)) {
      values.push_back(other);
    }
    if (!values.empty() && !Chance(6)) stats.lower = table::ToBytes(std::ranges::min(values), type);
    if (!values.empty() && !Chance(6)) stats.upper = table::ToBytes(std::ranges::max(values), type);
    for (auto* count : {&stats.values, &stats.nulls, &stats.nans}) {
      if (Chance(6)) count->reset();
    }
    return stats;
  }

  bool Chance(uint64_t one_in) { return random.Next() % one_in == 0; }
  Literal Pick(const Domain& domain) { return domain.values[random.Next() % domain.values.size()]; }

  Predicate RandomFilter(const Domain& domain, int depth) {
    const auto first = static_cast<uint64_t>(depth < 2 ? Op::kAnd : Op::kIsNull);
    const auto op = static_cast<Op>(first + (random.Next() % (uint64_t{1} + int(Op::kIn) - first)));
    Predicate filter{.op = op, .field = FieldId{1}};
    for (int i = 0; i < 2 && op <= Op::kOr; ++i) {
      filter.children.push_back(RandomFilter(domain, depth + 1));
    }
    const uint64_t count = op == Op::kIn ? random.Next() % 4 : static_cast<uint64_t>(op >= Op::kEq);
    while (filter.values.size() < count) {
      filter.values.push_back(domain.values[random.Next() % domain.values.size()]);
    }
    return filter;
  }

  std::vector<Literal> rows;                             // File "i" holds the one row `rows[i]`.
  std::map<std::string, std::vector<Literal>> contents;  // Of files with many rows.
};

TEST_F(Pruning, NeverLosesARowAndDropsMostOtherFiles) {
  for (const Domain& domain : Domains()) {
    Fill(domain);
    ASSERT_EQ(Plan().size(), rows.size());
    size_t needless = 0;
    size_t pruned = 0;
    for (int round = 0; round < 80; ++round) {
      const Predicate filter = RandomFilter(domain, 0);
      const std::vector<std::string> planned = Planned(filter);
      for (size_t i = 0; i < rows.size(); ++i) {
        const bool kept = std::ranges::binary_search(planned, std::to_string(i));
        const bool needed = RowMatches(filter, rows[i]);
        ASSERT_TRUE(kept || !needed) << domain.type << ", round " << round << ", file " << i;
        needless += needed ? 0 : 1;
        pruned += kept ? 0 : 1;
      }
    }
    EXPECT_GT(pruned, needless * 2 / 3) << domain.type;
  }
}

TEST_F(Pruning, ProvesOfNoFileWhatOneOfItsRowsDisproves) {
  for (const Domain& domain : Domains()) {
    FillWithManyRows(domain);
    // Old files keep the partitions and the bounds of the narrow type.
    if (std::string_view(domain.type) == "int") {
      Edit({.schema = table::Schema{{Column(1, "c", "long")}}});
    }
    const Table table(env, metadata);
    const std::vector<table::ScanTask> tasks = table.PlanScan({});
    size_t whole = 0;
    size_t proved = 0;
    for (int round = 0; round < 150; ++round) {
      const Predicate filter = RandomFilter(domain, 0);
      std::set<std::string> kept;
      for (const table::ScanTask& task : table.PlanScan(filter)) kept.insert(task.file.path);
      for (const table::ScanTask& task : tasks) {
        const auto matching = std::ranges::count_if(
            contents[task.file.path], [&](const Literal& row) { return RowMatches(filter, row); });
        const bool must = table.MustMatch(filter, task);
        ASSERT_TRUE(matching == 0 || kept.contains(task.file.path)) << domain.type << " " << round;
        ASSERT_TRUE(matching == task.file.rows || !must) << domain.type << " " << round;
        whole += matching == task.file.rows ? 1 : 0;
        proved += must ? 1 : 0;
      }
    }
    EXPECT_GT(proved, whole / 2) << domain.type;
  }
}

TEST_F(Pruning, ProvesAWholeDayByItsPartitionAlone) {
  Create({{Column(1, "ts", "timestamp")}}, {PartitionBy(1, "day")});
  table::DataFile file = Data("a");
  file.partition = {int64_t{9}};
  Add({file});
  const auto must = [&](int64_t from, int64_t before) {
    const Predicate filter{
        .op = Op::kAnd,
        .children = {{Op::kGe, FieldId{1}, {from}}, {Op::kLt, FieldId{1}, {before}}}};
    return Table(env, metadata).MustMatch(filter, Plan().at(0));
  };
  EXPECT_TRUE(must(9 * kDay, 10 * kDay));
  EXPECT_FALSE(must((9 * kDay) + 1, 10 * kDay));
  EXPECT_FALSE(must(9 * kDay, (10 * kDay) - 1));
}

TEST_F(Pruning, ProjectsEachComparisonThroughMonth) {
  Create({{Column(1, "d", "date")}}, {PartitionBy(1, "month")});
  std::vector<table::DataFile> files = {Data("feb"), Data("jan")};
  files[0].partition = {int64_t{1}};
  files[1].partition = {int64_t{0}};
  Add(files);
  const auto planned = [&](Op op, int64_t day) {
    std::string text;
    for (const std::string& path : Planned({op, FieldId{1}, {day}})) text += path;
    return text;
  };
  constexpr int64_t kFebruaryFirst = 31;
  EXPECT_EQ(planned(Op::kLt, kFebruaryFirst), "jan");
  EXPECT_EQ(planned(Op::kLt, kFebruaryFirst + 1), "febjan");
  EXPECT_EQ(planned(Op::kLe, kFebruaryFirst), "febjan");
  EXPECT_EQ(planned(Op::kEq, kFebruaryFirst + 1), "feb");
  EXPECT_EQ(planned(Op::kNe, kFebruaryFirst), "febjan");
  EXPECT_EQ(planned(Op::kGe, kFebruaryFirst - 1), "febjan");
  EXPECT_EQ(planned(Op::kGt, kFebruaryFirst - 1), "feb");
}

TEST_F(Pruning, ReadsNarrowValuesOfAPromotedColumn) {
  Create({{Column(1, "i", "int")}}, {PartitionBy(1, "identity")});
  table::DataFile file = Data("a");
  file.partition = {int64_t{7}};
  file.stats[FieldId{1}] = Stats(int64_t{7}, table::ParsePrimitiveType("int"));
  Add({file});
  Edit({.schema = table::Schema{{Column(1, "i", "long")}}});
  EXPECT_EQ(Plan({Op::kEq, FieldId{1}, {int64_t{7}}}).size(), 1);
  EXPECT_EQ(Plan({Op::kGt, FieldId{1}, {int64_t{7}}}).size(), 0);
}

}  // namespace
}  // namespace tarn::iceberg
