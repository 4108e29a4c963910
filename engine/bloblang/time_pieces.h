#pragma once

#include <cstdint>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "engine/bloblang/time_layout.h"

namespace weir::bloblang {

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
    kLiteral,
  };

  Part part = Part::kLiteral;
  uint8_t width = 0;
  char pad = '\0';
  std::string_view text;
};

using TimePieces = absl::InlinedVector<TimePiece, 24>;

TimePieces CutLayout(const TimeLayout& layout);

}  // namespace weir::bloblang
