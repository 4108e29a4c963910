#include "engine/group/window_grid.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <chrono>
#include <numeric>

#include "aggregators/json_text.h"
#include "engine/common/limits.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/common/time_zone.h"
#include "engine/group/blame.h"

namespace weir {
namespace {

constexpr int64_t kMillisInDay = 86'400'000;
constexpr int64_t kLongestWindowYears = 1000;

// In milliseconds or months.
absl::StatusOr<int64_t> LengthOf(Period period) {
  const int64_t unit = period.unit == Period::Unit::kWeeks ? 7 * kMillisInDay : 1;
  const int64_t year = period.unit == Period::Unit::kMonths ? 12 : 366 * kMillisInDay;
  if (period.count <= 0 || period.count > kLongestWindowYears * year / unit) {
    return UsageError("the length must be from 1 ms to ", kLongestWindowYears, " years");
  }
  return period.count * unit;
}

absl::StatusOr<absl::TimeZone> LoadZone(const std::string& name) {
  if (const std::optional<absl::TimeZone> zone = FindTimeZone(name)) return *zone;
  return UsageError(Quoted(name), " is not a known time zone, such as Europe/Madrid or UTC");
}

}  // namespace

absl::StatusOr<WindowGrid> WindowGrid::Make(const GroupSpec& spec) {
  WindowGrid grid;
  WEIR_ASSIGN_OR_RETURN(grid.zone_, Blame(LoadZone(spec.time_zone), "tz"));
  grid.utc_ = grid.zone_ == absl::UTCTimeZone();
  if (!spec.every) {
    if (spec.slide || spec.fill)
      return Blame(UsageError("it needs --every"), spec.slide ? "slide" : "fill");
    return grid;
  }
  const Period every = *spec.every;
  const Period slide = spec.slide.value_or(every);
  WEIR_ASSIGN_OR_RETURN(grid.size_, Blame(LengthOf(every), "every"));
  WEIR_ASSIGN_OR_RETURN(grid.slide_, Blame(LengthOf(slide), "slide"));
  const bool months = every.unit == Period::Unit::kMonths;
  if (months != (slide.unit == Period::Unit::kMonths)) {
    return Blame(UsageError("months and years go only with months and years"), "slide");
  }
  if (grid.slide_ > grid.size_) {
    return Blame(UsageError("it is longer than --every, so some events would be in no window"),
                 "slide");
  }
  if (grid.size_ / grid.slide_ > kMaxOverlap) {
    return Blame(UsageError("an event would be in more than ", kMaxOverlap, " windows"), "slide");
  }

  const bool weeks = slide.unit == Period::Unit::kWeeks || every.unit == Period::Unit::kWeeks;
  const bool days = !months && grid.size_ % kMillisInDay == 0 && grid.slide_ % kMillisInDay == 0;
  grid.unit_ = months ? Unit::kMonths : Unit::kMilliseconds;
  if (days && (weeks || !grid.utc_)) {
    grid.unit_ = Unit::kDays;
    grid.size_ /= kMillisInDay;
    grid.slide_ /= kMillisInDay;
    if (weeks) grid.first_day_ = absl::PrevWeekday(grid.first_day_, absl::Weekday::monday);
  }
  grid.pane_ = std::gcd(grid.size_, grid.slide_);
  grid.overlapping_ = grid.size_ != grid.slide_;
  return grid;
}

WindowGrid::Pane WindowGrid::CalendarPaneAt(Millis time) const {
  if (!windowed()) return {0, kDistantPast, kDistantFuture};
  const absl::CivilDay day = absl::ToCivilDay(absl::FromUnixMillis(time), zone_);
  const int64_t units =
      unit_ == Unit::kDays ? day - first_day_ : absl::CivilMonth(day) - absl::CivilMonth();
  const auto pane_of = [&](PaneIndex index) {
    return Pane{index, TimeOf(index * pane_), TimeOf((index + 1) * pane_)};
  };
  const Pane pane = pane_of(FloorDivide(units, pane_));
  // A clock that is set back across midnight shows the old day again.
  return time < pane.end ? pane : pane_of(pane.index + 1);
}

Millis WindowGrid::TimeOf(int64_t units) const {
  switch (unit_) {
    case Unit::kMilliseconds:
      return units;
    case Unit::kDays:
      return absl::ToUnixMillis(absl::FromCivil(first_day_ + units, zone_));
    case Unit::kMonths:
      return absl::ToUnixMillis(absl::FromCivil(absl::CivilMonth() + units, zone_));
    default:
      return units <= 0 ? kDistantPast : kDistantFuture;
  }
}

bool WindowGrid::IsNear(int64_t index, int64_t step) const {
  if (!windowed()) return index == 0 || index == 1;
  const int64_t unit = unit_ == Unit::kMonths ? 28 * kMillisInDay
                       : unit_ == Unit::kDays ? kMillisInDay
                                              : 1;
  const int64_t most = kFarTime / unit / step;
  return index >= -most && index <= most;
}

EdgeText WindowGrid::Format(Millis time) const {
  EdgeText text;
  text.size = static_cast<uint8_t>(Format(time, text.characters.data()) - text.characters.data());
  return text;
}

// absl::FormatTime() takes longer than all else that a small window needs.
char* WindowGrid::Format(Millis time, char* to) const {
  namespace chrono = std::chrono;
  const chrono::seconds offset(utc_ ? 0 : zone_.At(absl::FromUnixMillis(time)).offset);
  const chrono::sys_time<chrono::milliseconds> local(chrono::milliseconds(time) + offset);
  const chrono::sys_days day = chrono::floor<chrono::days>(local);
  const chrono::year_month_day date(day);
  const auto millis = static_cast<uint32_t>((local - day).count());
  const auto two_digits = [&](char before, uint32_t number) {
    *to++ = before;
    *to++ = static_cast<char>('0' + number / 10);
    *to++ = static_cast<char>('0' + number % 10);
  };
  const int year = static_cast<int>(date.year());
  to = year >= 1000 ? fmt::format_to(to, FMT_COMPILE("{}"), year)
                    : fmt::format_to(to, FMT_COMPILE("{:04}"), year);
  two_digits('-', static_cast<unsigned>(date.month()));
  two_digits('-', static_cast<unsigned>(date.day()));
  two_digits('T', millis / 3'600'000);
  two_digits(':', millis / 60'000 % 60);
  two_digits(':', millis / 1000 % 60);
  if (millis % 1000 != 0) {
    to = fmt::format_to(to, FMT_COMPILE(".{:03}"), millis % 1000);
    while (to[-1] == '0') --to;
  }
  if (utc_) {
    *to++ = 'Z';
  } else {
    const auto minutes = static_cast<uint32_t>(std::abs(offset.count()) / 60);
    two_digits(offset.count() <= -60 ? '-' : '+', minutes / 60);
    two_digits(':', minutes % 60);
  }
  return to;
}

}  // namespace weir
