#include "iceberg/json_reader.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <string>

#include "base/error.h"

namespace tarn::iceberg {
namespace {

using Json = nlohmann::json;

Json Read(const std::string& text) {
  Json tree;
  ReadJson(text, [&](Json& json) { tree = std::move(json); });
  return tree;
}

TEST(JsonReader, GivesTheTreeOfThePlainParser) {
  for (const std::string value :
       {"0", "-0", "-1", "9223372036854775807", "9223372036854775808", "-9223372036854775808",
        "-9223372036854775809", "18446744073709551616", "0.1", "-0.0", "1e80", "5e-324", "true",
        "null", R"("a\u0000\n\ud83d\ude00é")", "[]", "{}", R"([1,[2,{"a":1,"a":2}]])"}) {
    const std::string text = R"({"v":"replaced","v":)" + value + "}";
    const Json expected = Json::parse(text);
    EXPECT_EQ(Read(text).dump(), expected.dump());
    EXPECT_EQ(Read(text)["v"].is_number_float(), expected["v"].is_number_float()) << value;
    EXPECT_EQ(Read(value).dump(), expected["v"].dump());
  }
}

TEST(JsonReader, HandsOverLongArraysItemByItem) {
  // A byte order mark, a huge integer or a null in an array's place each takes the other parser.
  for (const std::string text : {R"({"a":[1,{"b":2}],"c":[3]})",
                                 "\xEF\xBB\xBF"
                                 R"({"a":[1,{"b":2}],"c":[3]})",
                                 R"({"a":[100000000000000000000],"a":[1,{"b":2}],"c":[3]})",
                                 R"({"a":[0],"a":[1,{"b":2}],"c":[3],"z":null})"}) {
    Json items;
    ReadJson(text, {"a", "z"}, [&](Json& json, const TakeItems& take) {
      EXPECT_EQ(json.dump(), R"({"c":[3]})");
      for (const char* name : {"a", "z", "a"}) take(name, [&](Json& it) { items.push_back(it); });
    });
    EXPECT_EQ(items.dump(), R"([1,{"b":2}])");
  }
}

TEST(JsonReader, RefusesWhatIsMalformedOrTooDeep) {
  const auto nested = [](size_t depth, const std::string& inside) {
    return R"({"a":)" + std::string(depth - 1, '[') + inside + std::string(depth - 1, ']') + "}";
  };
  for (const char* inside : {"", "1"}) {
    EXPECT_TRUE(Read(nested(kMaxJsonDepth, inside)).is_object());
    EXPECT_THROW(Read(nested(kMaxJsonDepth + 1, inside)), Error);
  }
  for (const char* text : {"", "{", "{}x", R"({"a":01})", R"({"a":1e999})", "{\"a\":\"\xFF\"}",
                           R"({"a":"\ud83d"})", R"({"a":[1,]})"}) {
    EXPECT_THROW(Read(text), Error) << text;
  }
}

}  // namespace
}  // namespace tarn::iceberg
