#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "scheduler/watermarks.h"
#include "weir/value.h"

namespace weir {

/// Reads events' times, rounded down to milliseconds, which is as fine as a window can be. It
/// remembers the last minute that it read, so give each thread a copy.
class TimeReader {
 public:
  /// `format` is empty, a unit or a strftime pattern. Stamps without a zone are in `zone`.
  static absl::StatusOr<TimeReader> Make(const std::string& format, absl::TimeZone zone);

  /// What Read() gives for a value that is no time.
  static constexpr Millis kNoTime = INT64_MIN;

  /// Reads `count` values. Their text is padded, and a number may still be as it was spelled.
  void Read(const Value* stamps, size_t count, Millis* times);

  /// Why a value is no time.
  std::string Explain(const Value& stamp) const;

 private:
  TimeReader() = default;

  Millis ReadAny(const Value& stamp);
  Millis ReadText(std::string_view text);
  Millis ReadEpoch(std::string_view text) const;
  Millis ReadCalendar(std::string_view text);
  Millis ReadPattern(std::string_view text);
  bool ReadUsualMinute(std::string_view text);
  void SetMinute(Millis minute);
  Millis MinuteIn(std::string_view zone) const;
  Millis AfterMinute(std::string_view rest);
  Millis AnyAfterMinute(std::string_view rest);
  Millis FromEpoch(int64_t count) const;

  absl::TimeZone zone_;
  absl::TimeZone utc_ = absl::UTCTimeZone();
  std::string pattern_;
  /// How many decimal places an epoch number has over seconds, if the format says.
  std::optional<int> epoch_places_;

  /// The last `2025-01-09T08:00` that was read, and its time as UTC and in the zone.
  std::array<char, 16> minute_text_{};
  Millis minute_ = kNoTime;
  Millis local_minute_ = kNoTime;
  /// The last stamp that was read by the pattern.
  std::string patterned_text_;
  Millis patterned_ = kNoTime;
};

}  // namespace weir
