#pragma once

#include <cstdint>
#include <deque>

#include "engine/kafka/notes.h"

namespace weir::kafka {

/// Remembers enough of a partition's past to say where a later run must begin, and to have it judge
/// each event as this one did. That takes the latest time before that offset, and the clock.
class History {
 public:
  struct Step {
    int64_t offset = 0;
    Millis time = 0;
  };

  /// `from` was committed with `offset`, and has a clock. Unless `resumes_anywhere`, a later run
  /// begins only at an offset that NoteLatest() was given.
  History(int64_t offset, const Bookmark& from, bool resumes_anywhere);

  /// The latest time of the events before `offset`.
  void NoteLatest(int64_t offset, Millis latest);
  /// The events before `offset` have left the engine, in windows that end by `window_end`.
  void NoteLeft(int64_t offset, Millis window_end);
  void NoteFlush(int64_t offset) { flushed_at_ = offset; }
  /// A replay may judge the events before `offset` otherwise.
  void NoteChange(int64_t offset) { approximate_before_ = offset; }
  /// The clock moves before the event at `offset`. Unless it `mattered`, the events since its last
  /// move would have fared the same with the new time.
  void MoveClock(int64_t offset, Millis time, bool mattered);

  const std::deque<Step>& clock() const { return clock_; }
  /// A further move of the clock may not fit a commit.
  bool crowded() const;

  /// Forgets what is not needed once the windows up to `delivered` have been, and fills in what
  /// is. Gives the offset to commit.
  int64_t Fill(Millis delivered, Bookmark& bookmark);

 private:
  struct Resumption {
    int64_t offset = 0;
    Millis latest = kDistantPast;
    /// It is safe once the windows up to this have been delivered.
    Millis needs = kDistantPast;
  };

  const bool resumes_anywhere_;
  std::deque<Step> latest_;
  std::deque<Step> clock_;
  /// The first is safe.
  std::deque<Resumption> resumptions_;
  int64_t flushed_at_;
  int64_t approximate_before_;
};

}  // namespace weir::kafka
