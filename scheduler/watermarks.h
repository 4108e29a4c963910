#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <mutex>
#include <string>

namespace weir {

/// Milliseconds since the Unix epoch, or between two instants.
using Millis = int64_t;

/// Far beyond any stamp, yet safe to add durations to.
inline constexpr Millis kDistantPast = std::numeric_limits<Millis>::min() / 4;
inline constexpr Millis kDistantFuture = -kDistantPast;

/// How far time has come, across the sources of a stream. Safe from any thread.
class Watermarks {
 public:
  struct Source {
    std::string name;
    int producers = 0;
    /// Reasons not to count it as silent: blocks under way, waiting pushes, unread files.
    int holds = 0;
    Millis last_heard = 0;
    Millis latest = kDistantPast;
  };

  /// What outlasts a process.
  struct Saved {
    /// The latest time of each unfinished source, and of all sources.
    std::map<std::string, Millis> sources;
    Millis latest = kDistantPast;
  };

  Watermarks(Millis lateness, Millis idle) : lateness_(lateness), idle_(idle) {}

  /// A producer joins the source of that name. The source is valid until it leaves.
  Source& Join(const std::string& name, Millis now);
  /// A named source is finished when its last producer has left.
  void Leave(Source& source, Millis now);

  /// The source is not silent until the matching Release().
  void Hold(Source& source);
  void Release(Source& source, Millis heard);

  /// Notes the latest time in the source's next block. Returns the latest before that block.
  Millis Deliver(Source& source, Millis latest);

  /// The watermark of a source whose latest time is `latest`.
  Millis Of(Millis latest, Millis now) const { return std::min(latest, now) - lateness_; }

  /// The least watermark of the sources that are neither finished nor idle. If there are none, time
  /// goes on with the clock, but not past `horizon`.
  Millis Least(Millis now, Millis horizon) const;

  Saved Save() const;
  /// Before any Join(). Silence counts from `now`, so that time does not run while nothing does.
  void Restore(const Saved& saved, Millis now);

 private:
  const Millis lateness_;
  const Millis idle_;

  mutable std::mutex mutex_;
  std::map<std::string, Source> sources_;
  Millis latest_ = kDistantPast;     // of all sources, past and present
  Millis last_left_ = kDistantPast;  // when the last one finished
};

}  // namespace weir
