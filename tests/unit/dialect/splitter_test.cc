#include "dialect/splitter.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "dialect/tokenizer.h"
#include "support/errors.h"

namespace tarn::dialect {
namespace {

using test::ThrowsError;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;
using Lines = std::vector<std::pair<size_t, std::string>>;

std::vector<std::string_view> Texts(std::string_view sql) {
  std::vector<std::string_view> texts;
  for (const Token& token : Tokenize(sql)) texts.push_back(token.text);
  return texts;
}

Lines Split(std::string_view sql, size_t part_bytes = 1000) {
  Splitter splitter;
  Lines statements;
  const auto drain = [&] {
    while (auto next = splitter.Next()) statements.emplace_back(next->line, next->text);
  };
  for (size_t i = 0; i < sql.size(); i += part_bytes) {
    splitter.Append(sql.substr(i, part_bytes));
    drain();
  }
  splitter.Finish();
  drain();
  return statements;
}

TEST(Tokenizer, KeepsQuotedTextWhole) {
  EXPECT_THAT(Texts(R"('a''b' "c""d" `e``f` '\' E'\'' e'\\' x)"),
              ElementsAre("'a''b'", R"("c""d")", "`e``f`", R"('\')", R"(E'\'')", R"(e'\\')", "x"));
}

TEST(Tokenizer, TellsDollarQuotesFromParametersAndNames) {
  EXPECT_THAT(Texts("$$a;$$ $x$ $$ $y$ $x$ $1 $name a$$b"),
              ElementsAre("$$a;$$", "$x$ $$ $y$ $x$", "$1", "$name", "a$$b"));
}

TEST(Tokenizer, SkipsNestedAndLineComments) {
  EXPECT_THAT(Texts("a /* x /* ' */ y */ b -- '\nc --\rd/**/e"),
              ElementsAre("a", "b", "c", "d", "e"));
}

TEST(Tokenizer, EndsWordsAtUnicodeSpaces) {
  EXPECT_THAT(Texts("a\u00A0b\u2000c\u200Bd\u202Fe\u205Ff\u2060g\u3000$h\uFEFFi\u200Cj\u00A1"),
              ElementsAre("a", "b", "c", "d", "e", "f", "g", "$h", "i\u200Cj\u00A1"));
  EXPECT_THAT(Split("\u00A0a;\u3000;\u2003", 1), ElementsAre(Pair(1, "a")));
}

TEST(Tokenizer, MarksWhatIsLeftOpen) {
  for (const char* sql : {"'a", "'a''", "\"a", "`a", "$x$a$y$", "/* /* */", "/*/", "E'\\'"}) {
    const Token token = ReadToken(sql, 0);
    EXPECT_FALSE(token.closed) << sql;
    EXPECT_EQ(token.text, sql);
  }
}

TEST(Splitter, GivesStatementsWithTheirLines) {
  EXPECT_THAT(Split("-- one;\nSELECT ';';;\n\n /* ; */ SELECT\n2; SELECT 3"),
              ElementsAre(Pair(2, "SELECT ';'"), Pair(4, "SELECT\n2"), Pair(5, "SELECT 3")));
  EXPECT_THAT(Split(" ;\n; -- nothing"), IsEmpty());
}

TEST(Splitter, PassesOnAnUnclosedComment) {
  EXPECT_THAT(Split("a; /* b; c;"), ElementsAre(Pair(1, "a"), Pair(1, "/* b; c;")));
}

TEST(Splitter, GivesAStatementAsSoonAsItsSemicolonArrives) {
  Splitter splitter;
  splitter.Append("SELECT\n");
  EXPECT_FALSE(splitter.Next());
  EXPECT_TRUE(splitter.InStatement());
  splitter.Append("1;");
  EXPECT_TRUE(splitter.Next());
  splitter.Append(" -- done\n");
  EXPECT_FALSE(splitter.Next());
  EXPECT_FALSE(splitter.InStatement());
}

TEST(Splitter, DoesNotDependOnHowTheTextArrives) {
  constexpr std::string_view kAlphabet = ";;''\"`$$--/**/\\\n Ea1.";
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string sql;
    for (int i = 0; i < 24; ++i) sql += kAlphabet[random() % kAlphabet.size()];
    ASSERT_EQ(Split(sql, 1 + (random() % 3)), Split(sql)) << sql;
  }
}

TEST(Splitter, RefusesAnEndlessStatement) {
  Splitter splitter;
  splitter.Append("\nSELECT '" + std::string(Splitter::kMaxStatementBytes, 'x'));
  EXPECT_THAT([&] { splitter.Next(); }, ThrowsError(Code::kInvalid, "on line 2 is longer than"));
}

TEST(Locate, PointsAtTheCharacter) {
  EXPECT_EQ(Locate({.text = "SELECT\n'é', x\nFROM t", .line = 4}, 13),
            "\n\nLINE 5: 'é', x\n             ^");
  EXPECT_EQ(Locate({.text = "SELECT"}, 99), "\n\nLINE 1: SELECT\n              ^");
  EXPECT_LT(Locate({.text = std::string(10'000, 'x')}, 5000).size(), 300);
}

TEST(Locate, NamesTheLineOfALaterStatement) {
  EXPECT_EQ(Locate({.text = "x", .line = 1}, std::nullopt), "");
  EXPECT_EQ(Locate({.text = "x", .line = 7}, std::nullopt), "\n(in the statement on line 7)");
}

}  // namespace
}  // namespace tarn::dialect
