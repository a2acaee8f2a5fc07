#include "delta/values.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/decimal_text.h"
#include "base/error.h"
#include "files/hive.h"
#include "files/text/scalars.h"
#include "storage/url.h"

namespace tarn::delta {
namespace {

using table::TypeKind;

std::string DateText(std::chrono::sys_days day) {
  const std::chrono::year_month_day date(day);
  return Format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

std::string TimeText(int64_t micros, bool zoned) {
  const std::chrono::sys_time<std::chrono::microseconds> time{std::chrono::microseconds(micros)};
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::hh_mm_ss clock(time - day);
  return Format("{}{}{:02}:{:02}:{:02}.{:06}{}", DateText(day), zoned ? 'T' : ' ',
                clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                clock.subseconds().count(), zoned ? "Z" : "");
}

}  // namespace

table::Literal ParsePartitionValue(std::string_view text, const table::Type& type) {
  if (text.empty()) return {};
  return files::ParseScalar(text, type, {.decimal_mark = '.', .declared = true});
}

std::string ToText(const table::Literal& value, const table::Type& type) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* unscaled = std::get_if<table::Int128>(&value))
    return DecimalText(*unscaled, type.scale);
  if (const auto* real = std::get_if<double>(&value)) {
    if (std::isnan(*real)) return "NaN";
    if (std::isinf(*real)) return *real < 0 ? "-Infinity" : "Infinity";
    return type.kind == TypeKind::kFloat ? Format("{}", static_cast<float>(*real))
                                         : Format("{}", *real);
  }
  const int64_t number = std::get<int64_t>(value);
  if (type.kind == TypeKind::kDate)
    return DateText(std::chrono::sys_days(std::chrono::days(number)));
  if (type.kind == TypeKind::kInt || type.kind == TypeKind::kLong) return std::to_string(number);
  return TimeText(number, type.kind == TypeKind::kTimestampTz);
}

std::string ToUrl(const std::string& folder, const std::string& uri) {
  // A relative path may hold a colon, as in `at=12:30/`, but no scheme holds `=`.
  const bool absolute =
      uri.starts_with("file:/") || (storage::HasScheme(uri) && uri.find("://") < uri.find('='));
  if (absolute) return files::PercentDecode(uri);
  const std::string_view base = uri.starts_with('/') ? storage::SplitOrigin(folder).origin : folder;
  return std::string(base) + files::PercentDecode(uri);
}

std::string ToUri(const std::string& folder, const std::string& url) {
  TARN_CHECK(url.starts_with(folder));
  std::string uri;
  for (const char c : std::string_view(url).substr(folder.size())) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain =
        byte < 0x80 &&
        (std::isalnum(byte) != 0 || std::string_view("-._~/=").find(c) != std::string_view::npos);
    uri += plain ? std::string(1, c) : Format("%{:02X}", static_cast<int>(byte));
  }
  return uri;
}

}  // namespace tarn::delta
