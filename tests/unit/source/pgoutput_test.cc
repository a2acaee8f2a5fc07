#include "source/postgres/pgoutput.h"

#include <arrow/memory_pool.h>
#include <gtest/gtest.h>

#include "support/batches.h"
#include "support/errors.h"

namespace tarn::source::postgres {
namespace {

using testing::ElementsAre;

constexpr Oid kTable = 7;
constexpr Oid kInt4 = 23;
constexpr Oid kText = 25;

template <typename... Parts>
std::string Message(const Parts&... parts) {
  std::string bytes;
  const auto add = [&]<typename Part>(const Part& part) {
    if constexpr (std::is_integral_v<Part>) {
      AppendBigEndian(bytes, part);
    } else {
      bytes += part;
    }
  };
  (add(parts), ...);
  return bytes;
}

std::string Text(const std::string& text) { return Message('t', int32_t(text.size()), text); }
std::string Row(const std::string& id, const std::string& body) {
  return Message(int16_t{2}, id, body);
}
std::string Begin(uint64_t commit) { return Message('B', commit, int64_t{0}, int32_t{1}); }
std::string Commit(uint64_t start, uint64_t end) {
  return Message('C', '\0', start, end, int64_t{0});
}
std::string Insert(const std::string& id) {
  return Message('I', kTable, 'N', Row(Text(id), Text("x")));
}
std::string RelationMessage(Oid body_type) {
  return Message('R', kTable, "public", '\0', "t", '\0', 'd', int16_t{2},  //
                 '\1', "id", '\0', kInt4, -1, '\0', "body", '\0', body_type, -1);
}

class PgoutputTest : public testing::Test {
 protected:
  PgoutputTest() {
    auto table = std::make_shared<Relation>();
    table->name = "public.t";
    const table::Type integer{.kind = table::TypeKind::kInt};
    table->columns = {{"id", integer, true}, {"body", {}, false}};
    table->attributes = {{.number = 1, .type = kInt4, .value = {Form::kInt4, integer}},
                         {.number = 2, .type = kText, .value = {Form::kText}}};
    table->leaves = {{kTable}};
    decoder_.Follow(table, Position{});
    Send({RelationMessage(kText)});
  }

  void Send(const std::vector<std::string>& messages) {
    for (const std::string& message : messages) decoder_.Decode(message);
  }

  static std::vector<std::string> RowsOf(const TableChanges& changes) {
    return test::RowsOf(*changes.rows,
                        {{test::Optional(1, "id", "int"), test::Optional(2, "body", "string")}});
  }

  PgoutputDecoder decoder_{Position{100}, arrow::default_memory_pool(),
                           [](Oid) { return std::set<Oid>(); },
                           [](const Relation&) { return std::optional<Reshape>(); }};
};

TEST_F(PgoutputTest, SkipsOnlyTransactionsThatCommitBelowThePosition) {
  Send({Begin(99), Insert("1"), Commit(99, 100), Begin(100), Insert("2"), Commit(100, 120),
        Begin(100), Insert("2"), Commit(100, 120), Begin(120), Insert("3"), Commit(120, 140)});
  EXPECT_THAT(RowsOf(decoder_.Take().at(0)), ElementsAre(R"(2,"x")", R"(3,"x")"));
  EXPECT_EQ(decoder_.position(), Position{140});
}

TEST_F(PgoutputTest, AnUnchangedValueComesFromTheOldTupleOnlyIfThatHoldsIt) {
  Send({Begin(100),
        Message('U', kTable, 'O', Row(Text("1"), Text("old")), 'N', Row(Text("1"), "u")),
        Message('U', kTable, 'K', Row(Text("2"), "n"), 'N', Row("u", "u"))});
  const TableChanges changes = decoder_.Take().at(0);
  EXPECT_THAT(RowsOf(changes), ElementsAre(R"(1,"old")", "2,null"));
  ASSERT_EQ(changes.unchanged.size(), 1);
  EXPECT_EQ(changes.unchanged[0].row, 1);
  EXPECT_EQ(changes.unchanged[0].column, 1);
}

TEST_F(PgoutputTest, OtherColumnsInterruptTheTableForGood) {
  Send({Begin(100), Insert("1"), RelationMessage(kInt4), Insert("2")});
  const TableChanges changes = decoder_.Take().at(0);
  EXPECT_TRUE(changes.interruption.has_value());
  EXPECT_TRUE(changes.kinds.empty());
  Send({RelationMessage(kText), Insert("3")});
  EXPECT_TRUE(decoder_.Take().empty());
}

TEST_F(PgoutputTest, AnUnknownOrShortMessageIsNeverPassedOver) {
  Send({Begin(100)});
  EXPECT_THAT([&] { Send({"Z"}); }, test::ThrowsError(Code::kUnsupported, "'Z'"));
  const std::string insert = Insert("1");
  for (size_t size = 0; size < insert.size(); ++size) {
    EXPECT_THAT([&] { Send({insert.substr(0, size)}); }, test::ThrowsError(Code::kCorrupt));
  }
}

}  // namespace
}  // namespace tarn::source::postgres
