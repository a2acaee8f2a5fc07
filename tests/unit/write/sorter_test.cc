#include "write/sorter.h"

#include <arrow/memory_pool.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "base/parallel.h"
#include "support/batches.h"
#include "support/errors.h"
#include "support/test_env.h"
#include "write/sort_key.h"

namespace tarn::write {
namespace {

using test::Optional;

// `values` ascend, after a first that is NULL.
void ExpectAscending(const std::string& type, const std::string& values) {
  const auto all = Unwrap(arrow::json::ArrayFromJSONString(
      table::ToArrow(table::ParsePrimitiveType(type)), "[null, null, " + values + "]"));
  for (const bool descending : {false, true}) {
    for (const bool nulls_first : {false, true}) {
      // The second column must not decide, as it would if one value were a prefix of another.
      const std::vector<KeyColumn> columns{{all->Slice(1), descending, nulls_first},
                                           {all->Slice(1), !descending, !nulls_first}};
      const auto keys = EncodeKeys(columns, arrow::default_memory_pool());
      for (int64_t row = 1; row < keys->length(); ++row) {
        EXPECT_EQ(keys->GetView(0) < keys->GetView(row), nulls_first) << type << row;
        if (row == 1) continue;
        EXPECT_EQ(keys->GetView(row - 1).compare(keys->GetView(row)) > 0, descending)
            << type << row;
        EXPECT_NE(keys->GetView(row - 1), keys->GetView(row)) << type << row;
      }
    }
  }
}

TEST(SortKey, BytesCompareAsValuesDo) {
  ExpectAscending("boolean", "false, true");
  ExpectAscending("int", "-2147483648, -256, -1, 0, 1, 256, 2147483647");
  ExpectAscending("timestamp", "-9223372036854775808, -1, 0, 255, 256, 9223372036854775807");
  ExpectAscending("float", "-Inf, -1.5, -0.0, 0.0, 1e-30, Inf, NaN");
  ExpectAscending("double", "-Inf, -2.0, -1e-300, -0.0, 0.0, 2.0, Inf, NaN");
  ExpectAscending("decimal(38, 1)", R"("-99999999999999999999999.0", "-0.1", "0.0", "25.6")");
  ExpectAscending("string", R"("", "\u0000", "\u0000\u0000", "\u0001", "a", "a\u0000", "ab", "é")");
  ExpectAscending("fixed[2]", R"("\u0000a", "a\u0000", "é")");
}

const table::Schema kSchema{{Optional(1, "key", "string"), Optional(2, "n", "long"),
                             Optional(3, "list", test::ListOf(4, "long"))}};

using Row = std::pair<std::string, int64_t>;

void Add(Sorter& sorter, std::span<const Row> rows) {
  const Batch batch = test::BatchOf(kSchema, test::JsonRows(std::ssize(rows), [&](int64_t i) {
                                      return Format(R"(["{}", {}, [{}]])", rows[i].first,
                                                    rows[i].second, rows[i].second);
                                    }));
  const KeyColumn column{batch->column(0)};
  sorter.Add(*batch, EncodeKeys({&column, 1}, arrow::default_memory_pool()));
}

void Drain(Merge merge, std::optional<std::string_view> end, std::vector<Row>& rows) {
  while (const Batch batch = merge.Next(end)) {
    const auto& keys = static_cast<const arrow::StringArray&>(*batch->column(0));
    const auto& lists = static_cast<const arrow::ListArray&>(*batch->column(2));
    const auto& numbers = static_cast<const arrow::Int64Array&>(*lists.values());
    for (int64_t i = 0; i < batch->num_rows(); ++i) {
      rows.emplace_back(keys.GetString(i), numbers.Value(lists.value_offset(i)));
    }
  }
}

// Keys repeat, and some share more than an index keeps of them.
std::vector<Row> RandomRows(std::mt19937_64& random, int64_t count) {
  std::vector<Row> rows;
  const uint64_t distinct = 1 + (random() % 2000);
  for (int64_t i = 0; i < count; ++i) {
    const size_t padding = std::array<size_t, 4>{0, 0, 14, 200}[random() % 4];
    rows.emplace_back(std::string(padding, '5') + std::to_string(random() % distinct), i);
  }
  return rows;
}

TEST(Sorter, MatchesAStableSortWithAnyBudgetAndInAnyParts) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const test::TestEnv world(seed);
    Sorter sorter(world.env(), {int64_t{1} << (8 + seed), world.folder().path()});
    std::vector<Row> rows = RandomRows(random, seed == 0 ? 0 : 3000);
    for (std::span<const Row> rest = rows; !rest.empty();) {
      const size_t count = std::min<size_t>(rest.size(), random() % 200);
      Add(sorter, rest.first(count));
      rest = rest.subspan(count);
    }
    sorter.Seal();
    EXPECT_TRUE(std::filesystem::is_empty(world.folder().path()));

    std::vector<Row> sorted;
    std::string begin;
    for (const std::string& cut : sorter.Split("", "\xFF", 1 + (seed % 5))) {
      Drain(sorter.Read(begin), cut, sorted);
      begin = cut;
    }
    Drain(sorter.Read(begin), std::nullopt, sorted);
    std::ranges::sort(rows);
    EXPECT_TRUE(sorted == rows);
  }
}

TEST(Sorter, KeepsToItsMemoryWithSeveralThreads) {
  constexpr int64_t kBudget = 512 << 10;
  const test::TestEnv world;
  Sorter sorter(world.env(), {kBudget, world.folder().path()});
  std::mt19937_64 random(1);
  std::vector<Row> rows = RandomRows(random, 120'000);
  ParallelFor(rows.size() / 200, 4,
              [&](size_t i) { Add(sorter, std::span(rows).subspan(i * 200, 200)); });
  sorter.Seal();
  std::vector<Row> sorted;
  Drain(sorter.Read(), std::nullopt, sorted);
  EXPECT_LT(world.env().memory.pool()->max_memory(), kBudget);
  EXPECT_TRUE(std::ranges::is_sorted(sorted, {}, &Row::first));
  std::ranges::sort(rows);
  std::ranges::sort(sorted);
  EXPECT_TRUE(sorted == rows);
}

TEST(Sorter, StopsMergingWhenCancelled) {
  const test::TestEnv world;
  const std::stop_source stop;
  Sorter sorter(world.env(), {1, world.folder().path(), stop.get_token()});
  for (int i = 0; i < 5; ++i) Add(sorter, std::vector<Row>{{"a", i}});
  stop.request_stop();
  EXPECT_THAT([&] { sorter.Seal(); }, test::ThrowsError(Code::kCancelled));
}

}  // namespace
}  // namespace tarn::write
