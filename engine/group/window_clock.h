#pragma once

#include <mutex>
#include <optional>

#include "engine/group/backlog.h"
#include "engine/group/batch.h"
#include "engine/group/plan.h"
#include "scheduler/watermarks.h"

namespace weir {

/// Decides when windows close. It moves only as jobs are admitted, so in input order; other threads
/// may ask what it would do.
class WindowClock {
 public:
  /// What outlasts a process.
  struct Saved {
    TimeSpan seen;
    Millis watermark = kDistantPast;
    /// Whether the windows that end by `watermark` have closed.
    bool has_closed = false;
    Watermarks::Saved watermarks;
  };

  WindowClock(const Plan& plan, Millis start);

  Saved Save() const;
  /// Before any job.
  void Restore(const Saved& saved, Millis now);

  Watermarks& watermarks() { return watermarks_; }

  /// Input that arrived whole at the start keeps that window open until it has been read.
  void HoldStart();
  void ReleaseStart();

  /// Windows before it have closed.
  WindowIndex first_open() const { return first_open_; }
  /// The time that a block is given if it arrived at `time`.
  Millis Arrival(Millis time) const { return std::max(time, watermark_); }

  /// Notes the times of a block's events.
  void Note(TimeSpan times);

  /// Closes the windows that can be at `now`, and says which, if any.
  std::optional<Release> Advance(Millis now);
  /// What the end of the input closes.
  Release End() const;

  // Safe from any thread.
  bool CanAdvance(Millis now) const;
  std::optional<Millis> watermark() const;

 private:
  Millis WatermarkAt(Millis now) const;
  Release ReleaseBefore(WindowIndex window) const;

  const Plan& plan_;
  const WindowGrid& grid_;
  Watermarks watermarks_;

  mutable std::mutex mutex_;
  int start_holds_ = 0;
  TimeSpan seen_;
  Millis watermark_ = kDistantPast;
  WindowIndex first_open_ = kBeforeAllWindows;
  Millis first_open_end_ = kDistantPast / 2;
  /// The end of the last window that holds anything.
  Millis horizon_ = kDistantPast;
  Millis last_pane_end_ = kDistantPast;
};

}  // namespace weir
