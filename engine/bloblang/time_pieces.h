#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace weir::bloblang {

enum class TimeNotation : uint8_t {
  /// `2006-01-02 15:04:05`
  kGo,
  /// `%Y-%m-%d %H:%M:%S`
  kStrftime,
};

/// A part of a layout in either notation, so that one writer and one reader serve both.
struct TimePiece {
  enum class Part : uint8_t {
    // Numbers, of `width` digits with `pad` in front. A zero `pad` leaves them as short as they
    // are.
    kYear,
    kShortYear,
    kCentury,
    kMonth,
    kDay,
    kYearDay,
    kHour,
    kHour12,
    kMinute,
    kSecond,
    kUnixSeconds,
    kWeekdayFromSunday,
    kWeekdayFromMonday,
    kWeekFromSunday,
    kWeekFromMonday,
    kIsoWeek,
    kIsoYear,
    // Names, cut to `width` letters.
    kMonthName,
    kWeekdayName,
    /// `text` is `PM` or `pm`.
    kHalfDay,
    kZoneName,
    /// `text` is its shape in Go, such as `Z07:00`.
    kOffset,
    /// `text` is a point or comma, if one goes in front. Without `pad`, trailing zeros are left
    /// out.
    kFraction,
    /// `text` is one byte.
    kLiteral,
  };

  Part part = Part::kLiteral;
  uint8_t width = 0;
  char pad = '\0';
  std::string_view text;
};

using TimePieces = std::vector<TimePiece>;

TimePieces CutLayout(std::string_view text, TimeNotation notation);

}  // namespace weir::bloblang
