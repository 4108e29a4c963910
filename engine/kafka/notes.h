#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "scheduler/watermarks.h"

// What weir stores in Kafka besides partials. Each is text, `weir=1 name=7 list=1,2`, that leaves
// out the members which have their default. A reader skips the names that it does not know.

namespace weir::kafka {

/// The headers of the two kinds of message in a topic of partials.
inline constexpr std::string_view kLabelHeader = "weir-partial";
inline constexpr std::string_view kReportHeader = "weir-report";

/// One owner's time with a partition is a run. What a run writes counts only once a Report says
/// that it was committed, so the next owner can write the rest again.
struct Label {
  /// Tells apart the consumer groups that might write to the topic.
  int64_t job = 0;
  int64_t source = 0;
  int64_t run = 0;
  /// The stamp of the commit that the run began from.
  int64_t since = 0;
  /// Among the run's messages, from 0.
  int64_t index = 0;
  Millis window_end = 0;
  /// Where this message starts in its partial, and that partial's size.
  int64_t at = 0;
  int64_t bytes = 0;
};

enum Activity : int64_t { kActive, kIdle, kEnded };

struct Progress {
  /// Every window that ends at or before it has been written.
  Millis watermark = kDistantPast;
  /// Unless it is active, so has everything else that was read.
  int64_t activity = kActive;
};

/// A commit of one run, which has written the messages before `messages` for good.
struct Seal {
  int64_t run = 0;
  /// Grows with each commit of the partition.
  int64_t stamp = 0;
  int64_t messages = 0;
};

/// Follows a commit, to every split.
struct Report {
  int64_t job = 0;
  int64_t source = 0;
  /// How many there are in all.
  int64_t sources = 0;
  int64_t splits = 1;
  Seal seal;
  Progress progress;
};

/// The settings that decide which events are late, and may change between runs.
struct Timing {
  Millis lateness = 0;
  Millis max_ahead = 0;
  int64_t emits_late = 0;

  friend bool operator==(const Timing&, const Timing&) = default;
};

/// The metadata of a commit: how to rebuild what was open, by reading from the committed offset up
/// to `read_to` just as before.
struct Bookmark {
  int64_t job = 0;
  int64_t read_to = 0;
  /// What those messages give for the windows that end at or before it has been delivered.
  Millis watermark = kDistantPast;

  // The rest is for events only.

  /// Of the events before the committed offset.
  Millis latest = kDistantPast;
  /// The last offset before which every window was flushed.
  int64_t flushed_at = 0;
  /// Pairs: from this offset on, the clock showed this time.
  std::vector<int64_t> clock;
  /// A replay may judge some events otherwise, as where pairs had to be left out.
  int64_t approximate = 0;
  Timing timing;
  Seal seal;
};

std::string ToText(const Label& label);
std::string ToText(const Report& report);
std::string ToText(const Bookmark& bookmark);

/// Whether the text claims to be one of these.
bool IsNote(std::string_view text);

// DataLoss if it is damaged, or of a later format.
absl::StatusOr<Label> ReadLabel(std::string_view text);
absl::StatusOr<Report> ReadReport(std::string_view text);
absl::StatusOr<Bookmark> ReadBookmark(std::string_view text);

}  // namespace weir::kafka
