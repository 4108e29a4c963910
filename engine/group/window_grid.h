#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "engine/common/floor_divide.h"
#include "scheduler/watermarks.h"
#include "weir/spec.h"

namespace weir {

/// Windows and panes are numbered from the epoch, in order of time.
using WindowIndex = int64_t;
using PaneIndex = int64_t;

inline constexpr WindowIndex kBeforeAllWindows = INT64_MIN;
inline constexpr WindowIndex kAfterAllWindows = INT64_MAX;

/// Beyond the edge of any window that a stamp can be in, yet safe to calculate with.
inline constexpr Millis kFarTime = Millis{1} << 50;

/// A window's start or end for users, to whom those of all time are infinite; and back.
inline absl::Time TimeOfEdge(Millis edge) {
  if (edge <= kDistantPast) return absl::InfinitePast();
  return edge >= kDistantFuture ? absl::InfiniteFuture() : absl::FromUnixMillis(edge);
}
inline Millis EdgeAt(absl::Time time) {
  return std::clamp(absl::ToUnixMillis(time), kDistantPast, kDistantFuture);
}

/// A window's start or end as text.
struct EdgeText {
  std::string_view view() const { return {characters.data(), size}; }

  std::array<char, 31> characters;
  uint8_t size = 0;
};

/// Where windows start and end. Events are folded into panes, the longest stretches that no
/// window's edge cuts, so each is folded once however windows overlap. A tumbling window is one
/// pane. Without windows, all time is pane 0 and window 0.
class WindowGrid {
 public:
  struct Pane {
    PaneIndex index = 0;
    Millis begin = 0;
    Millis end = 0;
  };

  static absl::StatusOr<WindowGrid> Make(const GroupSpec& spec);

  bool windowed() const { return unit_ != Unit::kAllTime; }
  bool overlapping() const { return overlapping_; }
  /// For groups that come by window, not by time: from now on each window is a pane of its own.
  void TakeWholeWindows() { overlapping_ = false; }
  absl::TimeZone zone() const { return zone_; }

  Pane PaneAt(Millis time) const {
    if (unit_ != Unit::kMilliseconds) return CalendarPaneAt(time);
    const PaneIndex index = FloorDivide(time, pane_);
    return {index, index * pane_, (index + 1) * pane_};
  }

  WindowIndex FirstWindow(PaneIndex pane) const {
    return overlapping_ ? FloorDivide(pane * pane_ - size_, slide_) + 1 : pane;
  }
  WindowIndex LastWindow(PaneIndex pane) const {
    return overlapping_ ? FloorDivide(pane * pane_, slide_) : pane;
  }
  PaneIndex FirstPane(WindowIndex window) const { return window * (slide_ / pane_); }
  PaneIndex PaneAfter(WindowIndex window) const { return FirstPane(window) + size_ / pane_; }
  /// The first window that ends after `time`, which may be kDistantPast.
  WindowIndex FirstWindowAt(Millis time) const {
    return time < kDistantPast / 2 ? kBeforeAllWindows : FirstWindow(PaneAt(time).index);
  }
  WindowIndex LastWindowAt(Millis time) const { return LastWindow(PaneAt(time).index); }

  Millis Start(WindowIndex window) const { return TimeOf(window * slide_); }
  Millis End(WindowIndex window) const { return TimeOf(window * slide_ + size_); }

  /// For numbers that were stored: whether they are within kFarTime.
  bool IsNear(WindowIndex window) const { return IsNear(window, slide_); }
  bool IsNearPane(PaneIndex pane) const { return IsNear(pane, pane_); }

  /// RFC 3339, with the zone's offset.
  EdgeText Format(Millis time) const;
  /// The same, to where an EdgeText would fit. Returns the end.
  char* Format(Millis time, char* to) const;

 private:
  enum class Unit : uint8_t { kAllTime, kMilliseconds, kDays, kMonths };

  Pane CalendarPaneAt(Millis time) const;
  Millis TimeOf(int64_t units) const;
  bool IsNear(int64_t index, int64_t step) const;

  Unit unit_ = Unit::kAllTime;
  int64_t size_ = 1;
  int64_t slide_ = 1;
  int64_t pane_ = 1;
  bool overlapping_ = false;
  absl::CivilDay first_day_;
  absl::TimeZone zone_;
  bool utc_ = true;
};

}  // namespace weir
