#include "pgwire/protocol/arguments.h"

#include <algorithm>
#include <bit>
#include <span>

#include "base/hex.h"
#include "base/text.h"
#include "pgwire/protocol/bytes.h"
#include "pgwire/protocol/forms.h"

namespace tarn::pgwire {
namespace {

constexpr size_t kMaxDimensions = 6;  // As in PostgreSQL.
constexpr size_t kMaxItems = 1'000'000;
constexpr std::string_view kSpaces = " \t\n\r\v\f";

void CountItem(size_t& count) {
  if (++count <= kMaxItems) return;
  throw Failure(sqlstate::kPastLimit, Format("an array has more than {} items", kMaxItems));
}

std::string ReadNumeric(ByteReader& in) {
  constexpr int kMaxGroups = 25;  // On either side of the point: far more than any decimal holds.
  const int count = in.Get<uint16_t>();
  const int weight = in.Get<int16_t>();
  const auto sign = in.Get<uint16_t>();
  const int scale = in.Get<uint16_t>();
  if (sign == 0xC000) return "NaN";
  if (sign == 0xD000) return "Infinity";
  if (sign == 0xF000) return "-Infinity";
  if (sign != 0 && sign != 0x4000) in.Fail("a numeric has no such sign");
  if (weight > kMaxGroups || scale > 4 * kMaxGroups) {
    throw Failure(sqlstate::kOutOfRange, "a numeric has more than 38 digits; send a float8");
  }
  std::vector<uint16_t> groups;
  for (int i = 0; i < count; ++i) {
    groups.push_back(in.Get<uint16_t>());
    if (groups.back() > 9999) in.Fail("a numeric has a digit above 9999");
  }
  const auto group = [&](int i) { return i >= 0 && i < count ? groups[i] : uint16_t{0}; };
  std::string text = sign == 0 ? "0" : "-0";
  for (int i = 0; i <= weight; ++i) text += Format("{:04}", group(i));
  std::string fraction;
  for (int i = weight + 1; std::ssize(fraction) < scale; ++i) fraction += Format("{:04}", group(i));
  return scale == 0 ? text : text + "." + fraction.substr(0, scale);
}

void AppendTimeOfDay(ByteReader& in, std::string& text) {
  const auto micros = in.Get<uint64_t>();
  if (micros > static_cast<uint64_t>(kMicrosPerDay)) in.Fail("a time lies outside the day");
  AppendTime(micros, text);
}

void AppendTemporal(Oid type, ByteReader& in, std::string& text) {
  if (type == Oid::kDate) {
    AppendDate(in.Get<int32_t>(), text);
  } else if (type == Oid::kTimestamp || type == Oid::kTimestampTz) {
    AppendTimestamp(in.Get<int64_t>(), type == Oid::kTimestamp ? "" : "+00", text);
  } else if (type == Oid::kInterval) {
    const auto micros = in.Get<int64_t>();
    const auto days = in.Get<int32_t>();
    text = Format("{} months {} days {} microseconds", in.Get<int32_t>(), days, micros);
  } else {
    AppendTimeOfDay(in, text);
    if (type == Oid::kTime) return;
    const int64_t seconds_west = in.Get<int32_t>();
    text += seconds_west > 0 ? '-' : '+';
    AppendTime(std::abs(seconds_west) * 1'000'000, text);
  }
}

std::string ReadScalar(const Type& type, std::string_view bytes) {
  ByteReader in(bytes, "binary parameter");
  std::string text;
  switch (type.oid) {
    case Oid::kBool:
      text = in.Get<uint8_t>() != 0 ? "t" : "f";
      break;
    case Oid::kInt2:
      AppendInteger(in.Get<int16_t>(), text);
      break;
    case Oid::kInt4:
      AppendInteger(in.Get<int32_t>(), text);
      break;
    case Oid::kOid:
      AppendInteger(in.Get<uint32_t>(), text);
      break;
    case Oid::kInt8:
      AppendInteger(in.Get<int64_t>(), text);
      break;
    case Oid::kFloat4:
      AppendFloat(std::bit_cast<float>(in.Get<uint32_t>()), text);
      break;
    case Oid::kFloat8:
      AppendFloat(std::bit_cast<double>(in.Get<uint64_t>()), text);
      break;
    case Oid::kNumeric:
      text = ReadNumeric(in);
      break;
    case Oid::kBytea:
      text = "\\x";
      AppendHex(in.Rest(), text);
      break;
    case Oid::kUuid:
      AppendHex(in.Bytes(16), text);
      break;
    case Oid::kJsonb:
      if (in.Get<uint8_t>() != 1) in.Fail("a jsonb is not of version 1");
      text = in.Rest();
      break;
    default:
      if (type.category == 'D' || type.category == 'T') {
        AppendTemporal(type.oid, in, text);
      } else {
        text = in.Rest();
      }
  }
  in.ExpectEnd();
  return text;
}

Argument ReadItems(const Type& element, std::span<const uint32_t> sizes, ByteReader& in,
                   size_t& count) {
  CountItem(count);
  if (sizes.empty()) {
    const auto length = in.Get<int32_t>();
    if (length == -1) return {.type = element.oid};
    return {.type = element.oid,
            .text = ReadScalar(element, in.Bytes(static_cast<uint32_t>(length)))};
  }
  Argument array{.type = element.oid, .array = true, .text = ""};
  for (uint32_t i = 0; i < sizes[0]; ++i) {
    array.items.push_back(ReadItems(element, sizes.subspan(1), in, count));
  }
  return array;
}

Argument ReadArray(std::string_view bytes) {
  ByteReader in(bytes, "binary array");
  const auto dimensions = in.Get<uint32_t>();
  in.Get<uint32_t>();  // Whether it has a NULL.
  const Type* element = FindType(Oid{in.Get<uint32_t>()});
  if (element == nullptr) in.Fail("its items are of an unknown type");
  if (dimensions > kMaxDimensions) in.Fail("it has too many dimensions");
  std::vector<uint32_t> sizes;
  for (uint32_t i = 0; i < dimensions; ++i) {
    sizes.push_back(in.Get<uint32_t>());
    in.Get<uint32_t>();  // A list always starts at 1.
  }
  if (sizes.empty() || std::ranges::count(sizes, 0U) > 0) sizes = {0};
  size_t count = 0;
  Argument array = ReadItems(*element, sizes, in, count);
  in.ExpectEnd();
  return array;
}

class ArrayText {
 public:
  ArrayText(Oid element, std::string_view text) : element_(element), rest_(text) {}

  Argument Read() {
    if (Accept('[')) rest_.remove_prefix(rest_.find('=') + 1);  // Bounds, as in [0:1]={a,b}.
    if (!Accept('{')) Fail();
    Argument array = ReadList(1);
    SkipSpaces();
    if (!rest_.empty()) Fail();
    return array;
  }

 private:
  Argument ReadList(size_t depth) {
    if (depth > kMaxDimensions) Fail();
    Argument array{.type = element_, .array = true, .text = ""};
    if (Accept('}')) return array;
    do {
      CountItem(count_);
      array.items.push_back(Accept('{') ? ReadList(depth + 1) : ReadItem());
    } while (Accept(','));
    if (!Accept('}')) Fail();
    return array;
  }

  Argument ReadItem() {
    const bool quoted = Accept('"');
    const std::string_view ends = quoted ? "\"" : ",{}\"";
    std::string text;
    size_t escaped = 0;  // The length up to the last escape.
    while (!rest_.empty() && ends.find(rest_[0]) == std::string_view::npos) {
      if (rest_[0] == '\\' && rest_.size() > 1) {
        rest_.remove_prefix(1);
        escaped = text.size() + 1;
      }
      text += rest_[0];
      rest_.remove_prefix(1);
    }
    if (quoted ? !Accept('"') : text.empty()) Fail();
    if (!quoted) text.resize(std::max(escaped, text.find_last_not_of(kSpaces) + 1));
    if (!quoted && escaped == 0 && ToLower(text) == "null") return {.type = element_};
    return {.type = element_, .text = std::move(text)};
  }

  void SkipSpaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(kSpaces), rest_.size()));
  }

  bool Accept(char symbol) {
    SkipSpaces();
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  [[noreturn]] static void Fail() {
    throw Failure(sqlstate::kBadText, "malformed array; write one as {1,2,NULL}");
  }

  Oid element_;
  std::string_view rest_;
  size_t count_ = 0;
};

}  // namespace

Argument ReadArgument(Oid type, bool binary, const std::optional<std::string>& bytes) {
  if (const Type* element = FindElement(type)) {
    if (!bytes) return {.type = element->oid, .array = true};
    return binary ? ReadArray(*bytes) : ReadArrayText(element->oid, *bytes);
  }
  if (!bytes || !binary) return {.type = type, .text = bytes};
  if (const Type* known = FindType(type)) return {.type = type, .text = ReadScalar(*known, *bytes)};
  throw Failure(sqlstate::kUnsupported,
                Format("a parameter of the type {} cannot be read in binary; send it as text",
                       static_cast<uint32_t>(type)));
}

Argument ReadArrayText(Oid element, std::string_view text) {
  return ArrayText(element, text).Read();
}

Argument SampleArgument(Oid type) {
  if (const Type* element = FindElement(type)) {
    return {
        .type = element->oid, .array = true, .text = "", .items = {SampleArgument(element->oid)}};
  }
  const Type* known = FindType(type);
  return {.type = type, .text = std::string(known != nullptr ? known->sample : "")};
}

}  // namespace tarn::pgwire
