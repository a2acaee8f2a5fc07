#include "files/text/times.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "base/text.h"

namespace tarn::files {
namespace {

constexpr int64_t kMicrosPerSecond = 1'000'000;

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  bool done() const { return text_.empty(); }
  size_t CountDigits() const { return std::ranges::find_if_not(text_, IsDigit) - text_.begin(); }

  bool Accept(std::string_view word) {
    if (!text_.starts_with(word)) return false;
    text_.remove_prefix(word.size());
    return true;
  }

  // The one that was there, or zero.
  char AcceptAny(std::string_view signs) {
    if (done() || signs.find(text_.front()) == std::string_view::npos) return 0;
    const char sign = text_.front();
    text_.remove_prefix(1);
    return sign;
  }

  bool Number(size_t min_digits, size_t max_digits, int& value) {
    const size_t digits = std::min(CountDigits(), max_digits);
    if (digits < min_digits) return false;
    value = 0;
    for (const char c : text_.substr(0, digits)) value = (value * 10) + (c - '0');
    text_.remove_prefix(digits);
    return true;
  }

  bool MonthName(int& month) {
    constexpr auto kNames = std::to_array<std::string_view>(
        {"january", "february", "march", "april", "may", "june", "july", "august", "september",
         "october", "november", "december"});
    const size_t length = std::min(text_.find_first_of(" -/."), text_.size());
    if (length < 3 || length > 9 || IsDigit(text_.front())) return false;
    const std::string word = ToLower(text_.substr(0, length));
    for (size_t i = 0; i < kNames.size(); ++i) {
      if (word != kNames[i] && word != kNames[i].substr(0, 3) && (word != "sept" || i != 8))
        continue;
      month = static_cast<int>(i) + 1;
      text_.remove_prefix(length);
      return true;
    }
    return false;
  }

 private:
  std::string_view text_;
};

struct Date {
  int year = 0;
  int month = 0;
  int day = 0;
  bool either_order = false;  // It was read with the day first.
};

bool ScanDate(Scanner& in, Date& date) {
  if (in.CountDigits() == 4) {
    in.Number(4, 4, date.year);
    const char sign = in.AcceptAny("-/.");
    const size_t digits = sign == '.' ? 2 : 1;  // 2026.1.5 is more likely a version.
    return sign != 0 && in.Number(digits, 2, date.month) && in.Accept({&sign, 1}) &&
           in.Number(digits, 2, date.day);
  }
  if (in.MonthName(date.month)) {
    if (!in.Accept(" ") || !in.Number(1, 2, date.day)) return false;
    in.Accept(",");
    return in.Accept(" ") && in.Number(4, 4, date.year);
  }
  if (!in.Number(1, 2, date.day)) return false;
  const char sign = in.AcceptAny("-/. ");
  if (sign == 0) return false;
  if (!in.MonthName(date.month)) {
    if (sign == ' ' || !in.Number(1, 2, date.month)) return false;
    date.either_order = sign != '.';
  }
  return in.Accept({&sign, 1}) && in.Number(4, 4, date.year);
}

bool ScanTime(Scanner& in, Moment& moment) {
  int hour = 0;
  int minute = 0;
  int second = 0;
  int micros = 0;
  if (!in.Number(1, 2, hour) || !in.Accept(":") || !in.Number(2, 2, minute)) return false;
  if (in.Accept(":")) {
    if (!in.Number(2, 2, second)) return false;
    if (in.AcceptAny(".,") != 0) {
      const size_t digits = in.CountDigits();
      if (!in.Number(1, 6, micros)) return false;
      for (size_t i = digits; i < 6; ++i) micros *= 10;
      for (int digit = 0; in.Number(1, 1, digit);) moment.finer = moment.finer || digit != 0;
    }
  }
  in.Accept(" ");
  if (const char half = in.AcceptAny("AaPp"); half != 0) {
    if (in.AcceptAny("Mm") == 0 || hour < 1 || hour > 12) return false;
    hour = (hour % 12) + (half == 'P' || half == 'p' ? 12 : 0);
    in.Accept(" ");
  }
  moment.micros +=
      (((hour * int64_t{3600}) + (minute * int64_t{60}) + second) * kMicrosPerSecond) + micros;
  return hour < 24 && minute < 60 && second < 60;
}

bool ScanZone(Scanner& in, Moment& moment) {
  moment.has_zone = in.Accept("Z") || in.Accept("UTC") || in.Accept("GMT");
  const char sign = in.AcceptAny("+-");
  if (sign == 0) return true;
  int hours = 0;
  int minutes = 0;
  if (!in.Number(2, 2, hours)) return false;
  if ((in.Accept(":") || !in.done()) && !in.Number(2, 2, minutes)) return false;
  moment.has_zone = true;
  moment.micros +=
      (sign == '+' ? -1 : 1) * ((hours * int64_t{60}) + minutes) * 60 * kMicrosPerSecond;
  return hours < 24 && minutes < 60;
}

}  // namespace

std::optional<Moment> ParseMoment(std::string_view text, DayOrder order) {
  Scanner in(text);
  Date date;
  if (!ScanDate(in, date)) return std::nullopt;
  Moment moment;
  if (date.either_order) {
    const bool unknown = order == DayOrder::kUnknown;
    moment.ambiguous = unknown && date.day != date.month && std::max(date.day, date.month) <= 12;
    if (order == DayOrder::kMonthFirst || (unknown && date.month > 12))
      std::swap(date.day, date.month);
  }
  const std::chrono::year_month_day day = std::chrono::year(date.year) / date.month / date.day;
  if (!day.ok()) return std::nullopt;
  moment.micros = std::chrono::sys_days(day).time_since_epoch().count() * kMicrosPerDay;
  if (in.done()) return moment;
  in.Accept(",");
  moment.has_time =
      in.AcceptAny(" T") != 0 && ScanTime(in, moment) && ScanZone(in, moment) && in.done();
  return moment.has_time ? std::optional(moment) : std::nullopt;
}

std::optional<int64_t> ParseTimeOfDay(std::string_view text) {
  Scanner in(text);
  Moment moment;
  return ScanTime(in, moment) && in.done() && !moment.finer ? std::optional(moment.micros)
                                                            : std::nullopt;
}

DayOrder FindDayOrder(std::string_view text) {
  constexpr std::string_view kBeforeValue = ",;|\t\r\n\"";
  bool day_first = false;
  bool month_first = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (!IsDigit(text[i])) continue;
    const size_t before = i > 1 && text[i - 1] == ' ' ? i - 2 : i - 1;
    if (i > 0 && kBeforeValue.find(text[before]) == std::string_view::npos) continue;
    Scanner in(text.substr(i, 12));
    Date date;
    if (!ScanDate(in, date) || !date.either_order || in.CountDigits() > 0) continue;
    day_first = day_first || (date.day > 12 && date.day <= 31 && date.month <= 12);
    month_first = month_first || (date.month > 12 && date.month <= 31 && date.day <= 12);
  }
  if (day_first == month_first) return DayOrder::kUnknown;
  return day_first ? DayOrder::kDayFirst : DayOrder::kMonthFirst;
}

}  // namespace tarn::files
