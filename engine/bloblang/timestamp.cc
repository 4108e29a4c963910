#include "engine/bloblang/timestamp.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "absl/strings/str_replace.h"
#include "aggregators/json_text.h"
#include "engine/bloblang/operators.h"
#include "engine/common/text.h"
#include "engine/common/time_zone.h"
#include "engine/decode/json_scalars.h"

namespace weir::bloblang {
namespace {

constexpr absl::CivilSecond kEpoch(1970);

void AppendTwoDigits(char before, int value, ByteBuffer& out) {
  out.Append(before);
  out.Append(static_cast<char>('0' + value / 10));
  out.Append(static_cast<char>('0' + value % 10));
}

// Whether `text` starts like `shape`, in which 0 stands for any digit.
bool HasShape(std::string_view text, std::string_view shape) {
  return text.size() >= shape.size() &&
         std::equal(shape.begin(), shape.end(), text.begin(), [](char wanted, char found) {
           return wanted == '0' ? IsDigit(found) : wanted == found;
         });
}

int TwoDigits(std::string_view text, size_t at) {
  return (text[at] - '0') * 10 + text[at + 1] - '0';
}

}  // namespace

absl::Time ToTime(const Timestamp& time) {
  return absl::FromUnixSeconds(time.seconds) + absl::Nanoseconds(time.nanos);
}

Timestamp InZone(absl::Time time, const absl::TimeZone& zone) {
  const absl::TimeZone::CivilInfo shown = zone.At(time);
  Timestamp result{absl::ToUnixSeconds(time),
                   static_cast<int32_t>(absl::ToInt64Nanoseconds(shown.subsecond)), shown.offset};
  std::string_view(shown.zone_abbr).copy(result.zone.data(), result.zone.size() - 1);
  return result;
}

Timestamp FromCivil(absl::CivilSecond civil, int32_t nanos, int32_t offset) {
  Timestamp time{civil - kEpoch - offset, nanos, offset};
  if (offset == 0) time.zone = {'U', 'T', 'C'};
  return time;
}

absl::CivilSecond ToCivil(const Timestamp& time) { return kEpoch + (time.seconds + time.offset); }

std::optional<absl::TimeZone> FindZone(std::string_view name) {
  thread_local std::string last_name;
  thread_local absl::TimeZone last_zone;
  if (name == last_name) return last_zone;
  const std::optional<absl::TimeZone> zone =
      name == "Local" ? absl::LocalTimeZone() : FindTimeZone(name);
  if (!zone) return std::nullopt;
  last_name = name;
  return last_zone = *zone;
}

void AppendRfc3339(const Timestamp& time, ByteBuffer& out) {
  const absl::CivilSecond civil = ToCivil(time);
  if (civil.year() < 0) out.Append('-');
  const int64_t year = std::abs(civil.year());
  for (int64_t width = 1000; width > std::max<int64_t>(year, 1); width /= 10) out.Append('0');
  AppendJson(Value::Int(year), out);
  AppendTwoDigits('-', civil.month(), out);
  AppendTwoDigits('-', civil.day(), out);
  AppendTwoDigits('T', civil.hour(), out);
  AppendTwoDigits(':', civil.minute(), out);
  AppendTwoDigits(':', civil.second(), out);
  if (time.nanos != 0) out.Append('.');
  for (int32_t rest = time.nanos, unit = kNanosPerSecond / 10; rest != 0;
       rest %= unit, unit /= 10) {
    out.Append(static_cast<char>('0' + rest / unit));
  }
  if (time.offset == 0) return out.Append('Z');
  AppendTwoDigits(time.offset < 0 ? '-' : '+', std::abs(time.offset) / 3600, out);
  AppendTwoDigits(':', std::abs(time.offset) / 60 % 60, out);
}

std::optional<Timestamp> ParseRfc3339(std::string_view text) {
  constexpr std::string_view kShape = "0000-00-00T00:00:00";
  if (!HasShape(text, kShape)) return std::nullopt;
  const absl::CivilSecond civil(TwoDigits(text, 0) * 100 + TwoDigits(text, 2), TwoDigits(text, 5),
                                TwoDigits(text, 8), TwoDigits(text, 11), TwoDigits(text, 14),
                                TwoDigits(text, 17));
  // A field that is out of range has carried into the next.
  if (civil.month() != TwoDigits(text, 5) || civil.day() != TwoDigits(text, 8) ||
      civil.hour() != TwoDigits(text, 11) || civil.minute() != TwoDigits(text, 14)) {
    return std::nullopt;
  }
  text.remove_prefix(kShape.size());
  int32_t nanos = 0;
  if (HasShape(text, ".0") || HasShape(text, ",0")) {
    text.remove_prefix(1);
    for (int32_t unit = kNanosPerSecond / 10; HasShape(text, "0"); unit /= 10) {
      nanos += (text[0] - '0') * unit;
      text.remove_prefix(1);
    }
  }
  if (text == "Z") return FromCivil(civil, nanos, 0);
  if (text.size() != 6 || !(HasShape(text, "+00:00") || HasShape(text, "-00:00")) ||
      TwoDigits(text, 1) > 24 || TwoDigits(text, 4) > 60) {
    return std::nullopt;
  }
  const int32_t offset = TwoDigits(text, 1) * 3600 + TwoDigits(text, 4) * 60;
  return FromCivil(civil, nanos, text[0] == '-' ? -offset : offset);
}

Datum ToTimestamp(Context& context, Datum value) {
  if (value.is(Type::kTimestamp)) return value;
  if (value.in(kTexts)) {
    if (const std::optional<Timestamp> time = ParseRfc3339(value.text()))
      return context.NewTime(*time);
    if (context.safe()) value = SpelledNumber(context, value);
    if (value.in(kTexts)) return context.Fail(Quoted(value.text()), " is not an RFC 3339 time");
  }
  if (!value.in(kNumbers)) return context.WrongType(value, kNumbers | kTexts | kTimestamps);
  constexpr double kFarthestSeconds = 4e18;
  const Datum number = Calculable(value);
  const double seconds = ToDouble(number);
  if (!(std::abs(seconds) < kFarthestSeconds)) return context.Fail("the time is out of range");
  const int64_t whole = number.is(Type::kInt) ? number.as_int() : static_cast<int64_t>(seconds);
  const auto nanos = static_cast<int64_t>((seconds - std::trunc(seconds)) * 1e9);
  static const absl::TimeZone local = absl::LocalTimeZone();
  return context.NewTime(InZone(absl::FromUnixSeconds(whole) + absl::Nanoseconds(nanos), local));
}

std::optional<int64_t> ParseGoDuration(std::string_view text) {
  const std::string ascii = absl::StrReplaceAll(Absl(text), {{"\u00b5", "u"}, {"\u03bc", "u"}});
  absl::Duration duration;
  if (!absl::ParseDuration(ascii, &duration) ||
      absl::AbsDuration(duration) > absl::Nanoseconds(INT64_MAX)) {
    return std::nullopt;
  }
  return absl::ToInt64Nanoseconds(duration);
}

}  // namespace weir::bloblang
