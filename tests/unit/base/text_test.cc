#include <gmock/gmock.h>

#include "base/decimal_text.h"
#include "base/hex.h"
#include "base/http.h"
#include "base/json_fields.h"
#include "base/log.h"
#include "base/redact.h"
#include "base/units.h"
#include "support/errors.h"

namespace tarn {
namespace {

using namespace std::chrono_literals;
using test::ThrowsError;

TEST(Hex, GivesTwoLowerCaseDigitsForEachByte) {
  EXPECT_EQ(EncodeHex(std::string_view("\x00\x0A\x7F\xFF", 4)), "000a7fff");
  EXPECT_EQ(UuidText("0123456789:;<=>\xFF"), "30313233-3435-3637-3839-3a3b3c3d3eff");
}

TEST(DecimalText, HasEveryDigitOfTheScaleAndNoExponent) {
  EXPECT_EQ(DecimalText(0, 0), "0");
  EXPECT_EQ(DecimalText(0, 2), "0.00");
  EXPECT_EQ(DecimalText(-5, 10), "-0.0000000005");
  EXPECT_EQ(DecimalText(1200, 0), "1200");
  EXPECT_EQ(DecimalText(1200, 4), "0.1200");
  __extension__ const auto least = static_cast<__int128>(static_cast<unsigned __int128>(1) << 127U);
  EXPECT_EQ(DecimalText(least, 38), "-1.70141183460469231731687303715884105728");
  EXPECT_EQ(PlacePoint("000120", 1), "12.0");
}

TEST(JsonFields, AnIntegerPast63BitsDoesNotTurnNegative) {
  const json::Json object = json::ParseOrNull(R"({"a": 9223372036854775808, "b": -5, "c": 7})");
  EXPECT_EQ(json::IntegerAt(object, "a"), INT64_MAX);
  EXPECT_EQ(json::IntegerAt(object, "b"), -5);
  EXPECT_EQ(json::IntegerAt(object, "c"), 7);
}

TEST(Http, KeepsAUrlsPasswordOutOfItsErrors) {
  http::Client client("", {});
  // The scheme is refused before any connection is made.
  EXPECT_THAT([&] { client.Send({.url = "ftp://name:secret@host.invalid/path"}); },
              ThrowsError(Code::kInvalid, "with ftp://name:***@host.invalid: "));
}

TEST(Units, ParsesDurations) {
  EXPECT_EQ(ParseDuration("500ms"), 500ms);
  EXPECT_EQ(ParseDuration("2"), 2s);
  EXPECT_EQ(ParseDuration(" 1.5 Minutes "), 90s);
  EXPECT_EQ(ParseDuration("5m"), 5min);
  EXPECT_EQ(ParseDuration("7d"), 168h);
  for (const char* text : {"", "s", "-1s", "1e3", "nan", "inf", "5 s|sec", "1h30m", "9999999d"}) {
    EXPECT_THAT([&] { ParseDuration(text); }, ThrowsError(Code::kInvalid, "such as")) << text;
  }
}

TEST(Units, ParsesSizes) {
  EXPECT_EQ(ParseBytes("512MB"), 512 << 20);
  EXPECT_EQ(ParseBytes("4 GiB"), int64_t{4} << 30);
  EXPECT_EQ(ParseBytes("0.5k"), 512);
  EXPECT_EQ(ParseBytes("17"), 17);
  for (const char* text : {"", "GB", "-1MB", "1XB", "99999999999999999999TB"}) {
    EXPECT_THAT([&] { ParseBytes(text); }, ThrowsError(Code::kInvalid, "such as")) << text;
  }
}

TEST(Units, Formats) {
  EXPECT_EQ(FormatDuration(850ms), "850 ms");
  EXPECT_EQ(FormatDuration(59'999ms), "59.9 s");
  EXPECT_EQ(FormatDuration(200s), "3 min 20 s");
  EXPECT_EQ(FormatDuration(-2100ms), "-2.1 s");
  EXPECT_EQ(FormatDuration(49h), "2 d 1 h");
  EXPECT_EQ(FormatBytes(1023), "1023 B");
  EXPECT_EQ(FormatBytes((1 << 20) - 1), "1.0 MB");
  EXPECT_EQ(FormatBytes(INT64_MAX), "8.0 EB");
  EXPECT_EQ(FormatCount(999), "999");
  EXPECT_EQ(FormatCount(1'234'567), "1,234,567");
  EXPECT_EQ(FormatCount(-123'456), "-123,456");
}

TEST(Redact, HidesPasswords) {
  EXPECT_EQ(HidePasswords("at postgres://a:b@h/d now"), "at postgres://a:***@h/d now");
  EXPECT_EQ(HidePasswords("'postgres://a:p@s/s:w#@h/d'"), "'postgres://a:***@h/d'");
  EXPECT_EQ(HidePasswords("postgres://me@corp:pw@h/d"), "postgres://me@corp:***@h/d");
  EXPECT_EQ(HidePasswords("/lake/postgres:/a:b@h/d"), "/lake/postgres:/a:***@h/d");
  EXPECT_EQ(HidePasswords("postgres://h/d?sslpassword=x&a=b\nnext"),
            "postgres://h/d?sslpassword=***\nnext");
  EXPECT_EQ(HidePasswords("postgres://h:1/d?password=a@b"), "postgres://h:1/d?password=***");
}

TEST(Redact, LeavesOtherText) {
  for (const char* text : {"", " a  b ", "postgres://app@db:5432/shop", "s3://b/a:b@c", "x://",
                           "file:///a:b@c", "http://h:9000/b/k", "add ?password=... to it"}) {
    EXPECT_EQ(HidePasswords(text), text);
  }
}

TEST(Log, KeepsControlCharactersOffTheTerminal) {
  EXPECT_EQ(log::Printable("a\x1b[2J\rb\né"), "a [2J b\né");
  EXPECT_EQ(log::PrintableLine("a\nb\tc"), "a b c");
}

}  // namespace
}  // namespace tarn
