#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/group/window_grid.h"
#include "scheduler/watermarks.h"
#include "weir/checkpoint.h"

namespace weir {

/// The end of a push that carried a token or, without one, of a block.
struct Mark {
  std::optional<uint64_t> token;
  /// Where the push ends in the producer's text.
  uint64_t offset = 0;
  /// The last window that must close before all its events have left.
  WindowIndex last_window = kBeforeAllWindows;
};

/// How far a producer has come, as a checkpoint holds it.
struct Progress {
  Position position;
  /// The event at the position is oversize, and was rejected before its end had been read.
  bool next_is_rejected = false;
};

/// What the jobs of one producer share. Only the steps that run in order change it.
struct Origin {
  std::string name;
  bool live = true;
  /// Checkpoints hold its position.
  bool has_id = false;
  bool lines_are_events = false;
  /// Null unless watermarks close windows.
  Watermarks::Source* source = nullptr;

  /// Admit(): where the first event after the last file range starts.
  uint64_t next_event = 0;
  /// Retire(): the lines before the next block.
  uint64_t lines = 0;
  /// Retire(): tokens not yet acknowledged, by ascending `last_window`.
  std::vector<Mark> waiting;
  /// Retire(), except that Admit() sets `ended`.
  Progress progress;
  /// Retire(): it was restored with `next_is_rejected`, and that event has yet to come again.
  bool repeats_reject = false;
};

}  // namespace weir
