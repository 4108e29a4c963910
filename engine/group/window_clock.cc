#include "engine/group/window_clock.h"

#include <algorithm>

namespace weir {

WindowClock::WindowClock(const Plan& plan, Millis start)
    : plan_(plan),
      grid_(plan.grid),
      watermarks_(absl::ToInt64Milliseconds(plan.spec.lateness.value_or(absl::ZeroDuration())),
                  absl::ToInt64Milliseconds(plan.spec.idle)) {
  if (plan.closing != Closing::kClock) return;
  seen_ = {start, start};
  watermark_ = start;
  first_open_ = grid_.FirstWindowAt(start);
  first_open_end_ = grid_.End(first_open_);
}

WindowClock::Saved WindowClock::Save() const {
  const std::lock_guard lock(mutex_);
  return {seen_, watermark_, first_open_ != kBeforeAllWindows, watermarks_.Save()};
}

void WindowClock::Restore(const Saved& saved, Millis now) {
  if (plan_.closing == Closing::kWatermarks) watermarks_.Restore(saved.watermarks, now);
  {
    const std::lock_guard lock(mutex_);
    seen_ = {};
    watermark_ = saved.watermark;
    if (saved.has_closed && grid_.windowed()) {
      first_open_ = grid_.FirstWindowAt(watermark_);
      first_open_end_ = grid_.End(first_open_);
    }
  }
  Note(saved.seen);
}

void WindowClock::HoldStart() {
  const std::lock_guard lock(mutex_);
  ++start_holds_;
}

void WindowClock::ReleaseStart() {
  const std::lock_guard lock(mutex_);
  --start_holds_;
}

void WindowClock::Note(TimeSpan times) {
  if (times.empty()) return;
  const std::lock_guard lock(mutex_);
  seen_.Add(times);
  if (plan_.closing != Closing::kWatermarks) return;
  if (times.latest >= last_pane_end_) {
    const WindowGrid::Pane pane = grid_.PaneAt(times.latest);
    last_pane_end_ = pane.end;
    horizon_ = std::max(horizon_, grid_.End(grid_.LastWindow(pane.index)));
  }
  // Further rows leave when the first open window closes.
  horizon_ = std::max(horizon_, first_open_end_);
}

Millis WindowClock::WatermarkAt(Millis now) const {
  if (plan_.closing == Closing::kWatermarks) return watermarks_.Least(now, horizon_);
  return plan_.closing == Closing::kClock && start_holds_ == 0 ? now : watermark_;
}

bool WindowClock::CanAdvance(Millis now) const {
  const std::lock_guard lock(mutex_);
  return WatermarkAt(now) >= first_open_end_;
}

std::optional<Millis> WindowClock::watermark() const {
  const std::lock_guard lock(mutex_);
  return first_open_ == kBeforeAllWindows ? std::nullopt : std::optional(watermark_);
}

std::optional<Release> WindowClock::Advance(Millis now) {
  const std::lock_guard lock(mutex_);
  watermark_ = std::max(watermark_, WatermarkAt(now));
  if (watermark_ < first_open_end_) return std::nullopt;
  first_open_ = grid_.FirstWindowAt(watermark_);
  first_open_end_ = grid_.End(first_open_);
  if (plan_.closing == Closing::kClock) seen_.Add({watermark_, watermark_});
  return ReleaseBefore(first_open_);
}

Release WindowClock::End() const {
  const std::lock_guard lock(mutex_);
  // Without windows the one group is reported even if it is empty, as in SQL.
  if (!grid_.windowed()) return {kAfterAllWindows, 0, 1};
  return ReleaseBefore(kAfterAllWindows);
}

Release WindowClock::ReleaseBefore(WindowIndex window) const {
  if (!plan_.spec.fill || seen_.empty()) return {window};
  return {window, grid_.FirstWindowAt(seen_.earliest), grid_.LastWindowAt(seen_.latest) + 1};
}

}  // namespace weir
