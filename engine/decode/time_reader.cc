#include "engine/decode/time_reader.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstring>

#include "absl/strings/str_replace.h"
#include "aggregators/json_text.h"
#include "aggregators/number.h"
#include "engine/common/floor_divide.h"
#include "engine/common/text.h"
#include "engine/decode/json_scalars.h"

namespace weir {
namespace {

constexpr Millis kNoTime = TimeReader::kNoTime;
constexpr Millis kMinute = 60'000;
// The years 1 to 9999, which is what RFC 3339 can write.
constexpr Millis kEarliest = -62'135'596'800'000;
constexpr Millis kLatest = 253'402'300'799'999;

// Starts the remembered text of a minute that was spelled in another way.
constexpr char kNoMinuteText = '\xFF';

Millis InRange(Millis time) { return time >= kEarliest && time <= kLatest ? time : kNoTime; }

// Takes text from the front. A failure sticks.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  bool ok() const { return ok_; }
  bool done() const { return text_.empty(); }
  bool at_digit() const { return !done() && IsDigit(text_[0]); }
  std::string_view rest() const { return text_; }

  bool Skip(std::string_view word) {
    const bool found = text_.starts_with(word);
    if (found) text_.remove_prefix(word.size());
    return found;
  }
  void Expect(std::string_view word) { ok_ = Skip(word) && ok_; }

  int Number(size_t fewest_digits, size_t most_digits, int limit) {
    int value = 0;
    size_t digits = 0;
    for (; digits < most_digits && at_digit(); ++digits, text_.remove_prefix(1)) {
      value = value * 10 + (text_[0] - '0');
    }
    ok_ = ok_ && digits >= fewest_digits && value <= limit;
    return value;
  }

  // The digits after a decimal mark, as whole milliseconds.
  int Fraction() {
    ok_ = ok_ && at_digit();
    int millis = 0;
    for (int scale = 100; at_digit(); scale /= 10, text_.remove_prefix(1))
      millis += scale * (text_[0] - '0');
    return millis;
  }

  int MonthName() {
    constexpr std::string_view kNames = "JanFebMarAprMayJunJulAugSepOctNovDec";
    for (size_t month = 0; month < 12; ++month) {
      if (Skip(kNames.substr(3 * month, 3))) return static_cast<int>(month) + 1;
    }
    ok_ = false;
    return 0;
  }

 private:
  std::string_view text_;
  bool ok_ = true;
};

Millis Midnight(int year, int month, int day) {
  const std::chrono::year_month_day date{std::chrono::year(year),
                                         std::chrono::month(static_cast<unsigned>(month)),
                                         std::chrono::day(static_cast<unsigned>(day))};
  if (!date.ok()) return kNoTime;
  return std::chrono::sys_days(date).time_since_epoch().count() * 1440 * kMinute;
}

// Eight bytes of a stamp, read against a pattern that has zeros for its digits.
class DigitWord {
 public:
  DigitWord(uint64_t text, const char* pattern) : digits_(text ^ LoadAs<uint64_t>(pattern)) {}

  // Whether no digit is above that of `greatest`, and the other bytes are the pattern's.
  [[gnu::always_inline]] bool Fits(const char* greatest) const {
    uint64_t headroom = 0;
#pragma GCC unroll 8
    for (int at = 0; at < 8; ++at) {
      headroom |= static_cast<uint64_t>(0x7F - (IsDigit(greatest[at]) ? greatest[at] - '0' : 0))
                  << (8 * at);
    }
    return (((digits_ + headroom) | digits_) & 0x8080808080808080U) == 0;
  }

  int Digit(int at) const { return static_cast<int>(digits_ >> (8 * at) & 0xFF); }
  int Pair(int at) const { return Digit(at) * 10 + Digit(at + 1); }

 private:
  uint64_t digits_;
};

// Whether the number reads as 20250109, 202501090800 or 20250109080000 too.
bool LooksLikeDate(int64_t number) {
  if (number >= 10'000'000'000'000 && number % 100 < 60) number /= 100;
  if (number >= 100'000'000'000 && number % 100 < 60 && number / 100 % 100 < 24) number /= 10'000;
  return number >= 1900'01'01 && number <= 2099'12'31 &&
         Midnight(static_cast<int>(number / 10'000), static_cast<int>(number / 100 % 100),
                  static_cast<int>(number % 100)) != kNoTime;
}

int PlacesBySize(int64_t count) {
  const uint64_t size = count < 0 ? -static_cast<uint64_t>(count) : static_cast<uint64_t>(count);
  if (size < 100'000'000'000) return 0;
  if (size < 100'000'000'000'000) return 3;
  return size < 100'000'000'000'000'000 ? 6 : 9;
}

}  // namespace

absl::StatusOr<TimeReader> TimeReader::Make(const std::string& format, absl::TimeZone zone) {
  TimeReader reader;
  reader.zone_ = zone;
  constexpr std::array<std::string_view, 4> kUnits{"s", "ms", "us", "ns"};
  if (const auto* const unit = std::find(kUnits.begin(), kUnits.end(), format);
      unit != kUnits.end()) {
    reader.epoch_places_ = 3 * static_cast<int>(unit - kUnits.begin());
  } else if (format.empty() || format.find('%') != std::string::npos) {
    // Abseil's own %Y takes any number of digits, and would swallow the month of %Y%m%d.
    reader.pattern_ =
        absl::StrReplaceAll(format, {{"%%", "%%"}, {"%Y", "%E4Y"}, {"%f", "%E*f"}, {"%z", "%Ez"}});
  } else {
    return UsageError("expected s, ms, us, ns or a pattern such as '%d/%m/%Y %H:%M', not ",
                      Quoted(format));
  }
  return reader;
}

inline Millis TimeReader::FromEpoch(int64_t count) const {
  // Milliseconds from 1977 to 2286, where no date is spelled alike.
  if (!epoch_places_ && count >= 220'000'000'000 && count < 10'000'000'000'000) return count;
  if (!epoch_places_ && LooksLikeDate(count)) return kNoTime;
  switch (epoch_places_.value_or(PlacesBySize(count))) {
    case 0:
      return count >= kEarliest / 1000 && count <= kLatest / 1000 ? count * 1000 : kNoTime;
    case 3:
      return InRange(count);
    case 6:
      return InRange(FloorDivide(count, 1000));
    default:
      return FloorDivide(count, 1'000'000);
  }
}

// `2025-01-09T08:00` or `2025-01-09 08:00`, at once.
inline bool TimeReader::ReadUsualMinute(std::string_view text) {
  if (text.size() < minute_text_.size()) return false;
  const DigitWord date(LoadAs<uint64_t>(text.data()), "0000-00-");
  const DigitWord clock(LoadAs<uint64_t>(text.data() + 8),
                        text[10] == ' ' ? "00 00:00" : "00T00:00");
  if (!date.Fits("9999-19-") || !clock.Fits("39_29:59") || clock.Pair(3) > 23) return false;
  const Millis midnight = Midnight(date.Pair(0) * 100 + date.Pair(2), date.Pair(5), clock.Pair(0));
  if (midnight == kNoTime) return false;
  SetMinute(midnight + (clock.Pair(3) * 60 + clock.Pair(6)) * kMinute);
  text.copy(minute_text_.data(), minute_text_.size());
  return true;
}

inline void TimeReader::SetMinute(Millis minute) {
  minute_ = minute;
  local_minute_ = zone_ == utc_ ? minute : kNoTime;
}

void TimeReader::Read(const Value* stamps, size_t count, Millis* times) {
  const bool unaided = pattern_.empty();
  for (size_t row = 0; row < count; ++row) {
    const std::string_view text = stamps[row].text();
    int64_t epoch = 0;
    const bool same_minute =
        text.size() >= minute_text_.size() && minute_ != kNoTime &&
        minute_text_[0] != kNoMinuteText &&
        std::memcmp(text.data(), minute_text_.data(), minute_text_.size()) == 0;
    if (!same_minute && unaided && ReadDigits(text, epoch)) {
      times[row] = FromEpoch(epoch);
    } else if (same_minute || (unaided && !epoch_places_ && ReadUsualMinute(text))) {
      times[row] = AfterMinute(text.substr(minute_text_.size()));
    } else {
      times[row] = ReadAny(stamps[row]);
    }
  }
}

Millis TimeReader::ReadAny(const Value& stamp) {
  if (stamp.kind() == Kind::kString || stamp.kind() == Kind::kNumberText)
    return ReadText(Trimmed(stamp.text()));
  if (stamp.kind() == Kind::kInt && pattern_.empty()) return FromEpoch(stamp.as_int());
  if (!stamp.is_number()) return kNoTime;
  ByteBuffer spelled;
  AppendJson(stamp, spelled);
  return ReadText(spelled.view());
}

Millis TimeReader::ReadText(std::string_view text) {
  if (!pattern_.empty()) return ReadPattern(text);
  const Millis time = epoch_places_ ? kNoTime : ReadCalendar(text);
  return time != kNoTime ? time : ReadEpoch(text);
}

// From the digits, since a double would round 59.9999999999 into the next minute.
Millis TimeReader::ReadEpoch(std::string_view text) const {
  int64_t whole = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), whole);
  const std::string_view after(end, text.data() + text.size());
  if (error != std::errc()) return kNoTime;
  if (after.empty()) return FromEpoch(whole);

  if (after.find_first_of("eE") != std::string_view::npos) {
    Arena arena;
    Value number;
    if (ReadNumber(text, NumberStyle::kPlain, arena, number) != NumberReading::kNumber)
      return kNoTime;
    if (number.kind() != Kind::kDouble)
      return number.has_text() ? kNoTime : FromEpoch(number.as_int());
    std::array<char, 64> plain{};
    const auto written =
        std::to_chars(plain.begin(), plain.end(), number.as_double(), std::chars_format::fixed);
    return written.ec == std::errc() ? ReadEpoch({plain.data(), written.ptr}) : kNoTime;
  }
  Scanner scanner(after);
  scanner.Expect(".");
  const int fraction = scanner.Fraction();
  const Millis time = FromEpoch(whole);
  if (!scanner.ok() || !scanner.done() || time == kNoTime) return kNoTime;
  const bool seconds = epoch_places_.value_or(PlacesBySize(whole)) == 0;
  if (text[0] != '-') return seconds ? time + fraction : time;
  const bool finer = after.find_first_not_of('0', seconds ? 4 : 1) != std::string_view::npos;
  return seconds ? time - fraction - (finer ? 1 : 0)
                 : FromEpoch(whole - (finer && whole > INT64_MIN ? 1 : 0));
}

Millis TimeReader::ReadCalendar(std::string_view text) {
  Scanner scanner(text);
  int year = 0;
  int month = 0;
  int day = 0;
  const bool day_first = text.size() > 2 && text[2] == '/';
  if (day_first) {
    day = scanner.Number(2, 2, 31);
    scanner.Expect("/");
    month = scanner.MonthName();
    scanner.Expect("/");
    year = scanner.Number(4, 4, 9999);
  } else {
    year = scanner.Number(4, 4, 9999);
    const std::string_view mark = scanner.rest().starts_with('/') ? "/" : "-";
    scanner.Expect(mark);
    month = scanner.Number(1, 2, 12);
    scanner.Expect(mark);
    day = scanner.Number(1, 2, 31);
  }
  Millis minute = scanner.ok() ? Midnight(year, month, day) : kNoTime;
  if (minute == kNoTime) return kNoTime;
  const bool has_clock = !scanner.done();
  if (has_clock) {
    if (!scanner.Skip(day_first ? ":" : "T") && !scanner.Skip("t")) scanner.Expect(" ");
    minute += 60 * kMinute * scanner.Number(1, 2, 23);
    scanner.Expect(":");
    minute += kMinute * scanner.Number(2, 2, 59);
  }
  if (!scanner.ok()) return kNoTime;
  if (minute != minute_) SetMinute(minute);
  minute_text_[0] = kNoMinuteText;
  if (has_clock && text.size() - scanner.rest().size() == minute_text_.size()) {
    text.copy(minute_text_.data(), minute_text_.size());
  }
  return AnyAfterMinute(scanner.rest());
}

// The start of the minute in the zone `Z`, `+01:00` or none, if that is known at once.
inline Millis TimeReader::MinuteIn(std::string_view zone) const {
  if (zone.size() == 1 && zone[0] == 'Z') return minute_;
  if (zone.empty()) return local_minute_;
  if (zone.size() != 6 || (zone[0] != '+' && zone[0] != '-')) return kNoTime;
  const DigitWord word(LoadAs<uint64_t>(zone.data() + 1) & 0xFF'FFFF'FFFF, "00:00\0\0");
  if (!word.Fits("19:59___")) return kNoTime;
  const Millis offset = (word.Pair(0) * 60 + word.Pair(3)) * kMinute;
  return zone[0] == '+' ? minute_ - offset : minute_ + offset;
}

// `:07`, with no decimals or with three or more, and a usual zone, at once.
inline Millis TimeReader::AfterMinute(std::string_view rest) {
  const auto front = LoadAs<uint64_t>(rest.data());
  if (const DigitWord usual(front, ":00.000Z"); rest.size() == 8 && usual.Fits(":59.999Z")) {
    return minute_ + usual.Pair(1) * 1000 + usual.Pair(4) * 10 + usual.Digit(6);
  }
  const DigitWord whole(front & 0xFF'FFFF, ":00\0\0\0\0");
  if (rest.size() < 3 || !whole.Fits(":59_____")) return AnyAfterMinute(rest);
  Millis within = whole.Pair(1) * Millis{1000};
  size_t zone = 3;
  if (const DigitWord fine(front << 8 >> 8, ":00.000"); rest.size() >= 7 && fine.Fits(":59.999_")) {
    within += fine.Pair(4) * 10 + fine.Digit(6);
    for (zone = 7; zone < rest.size() && IsDigit(rest[zone]);) ++zone;
  }
  const Millis minute = MinuteIn(rest.substr(zone));
  return minute == kNoTime ? AnyAfterMinute(rest) : minute + within;
}

Millis TimeReader::AnyAfterMinute(std::string_view rest) {
  Scanner scanner(rest.substr(0, rest.find_last_not_of(" \t\r\n") + 1));
  Millis within = 0;
  if (scanner.Skip(":")) {
    within = Millis{1000} * scanner.Number(2, 2, 60);
    if (scanner.Skip(".") || scanner.Skip(",")) within += scanner.Fraction();
    within = std::min(within, kMinute - 1);  // a leap second stays in its minute
  }
  scanner.Skip(" ");
  Millis start = minute_;
  if (scanner.done()) {
    if (local_minute_ == kNoTime) {
      const absl::CivilMinute civil = absl::CivilMinute(1970) + minute_ / kMinute;
      local_minute_ = absl::ToUnixMillis(zone_.At(civil).pre);
    }
    start = local_minute_;
  } else if (const bool behind = scanner.Skip("-"); behind || scanner.Skip("+")) {
    Millis offset = 60 * kMinute * scanner.Number(2, 2, 23);
    if (scanner.Skip(":") || scanner.at_digit()) offset += kMinute * scanner.Number(2, 2, 59);
    start += behind ? offset : -offset;
  } else if (!scanner.Skip("Z") && !scanner.Skip("z") && !scanner.Skip("GMT")) {
    scanner.Expect("UTC");
  }
  return scanner.ok() && scanner.done() ? start + within : kNoTime;
}

Millis TimeReader::ReadPattern(std::string_view text) {
  if (text.empty()) return kNoTime;
  if (text != patterned_text_) {
    patterned_text_ = text;
    absl::Time time;
    patterned_ = absl::ParseTime(pattern_, Absl(text), zone_, &time, nullptr)
                     ? InRange(absl::ToUnixMillis(time))
                     : kNoTime;
  }
  return patterned_;
}

std::string TimeReader::Explain(const Value& stamp) const {
  if (stamp.is_null()) return "the event has no time";
  if (!pattern_.empty() || epoch_places_) {
    return Concat(Quoted(stamp), " does not fit --time-format, or is not a date that exists");
  }
  return Concat(Quoted(stamp),
                " is ambiguous, or not a time that exists; if it is one, give its pattern or unit "
                "with --time-format");
}

}  // namespace weir
