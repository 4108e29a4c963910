#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/time/time.h"
#include "weir/ports.h"

namespace weir {

struct WorkerCounters {
  /// Events that this worker folded.
  uint64_t events = 0;
  /// Blocks that it decoded.
  uint64_t blocks = 0;
  double busy_seconds = 0;
  /// Blocks that wait for it now.
  uint64_t queued = 0;
};

/// Seconds in each stage, added up over all threads.
struct StageSeconds {
  /// Reading input, and unpacking and cutting what is not a plain file.
  double read = 0;
  double decode = 0;
  /// Times, numbers, computed fields and conditions.
  double select = 0;
  /// Building, hashing and looking up keys.
  double key = 0;
  double fold = 0;
  double merge = 0;
  double encode = 0;
  /// Inside the callbacks.
  double write = 0;
  /// What no number of workers can spread: dispatch, ordering, the callbacks, and the part of
  /// `read` that runs on a producer's thread. It overlaps the other figures.
  double serial = 0;
};

/// A consistent snapshot: always, events = grouped + filtered + rejected.
struct Counters {
  uint64_t events = 0;
  uint64_t grouped = 0;
  uint64_t filtered = 0;
  uint64_t rejected = 0;
  /// Indexed by Reason.
  std::array<uint64_t, kReasonCount> rejected_by_reason{};
  /// Of `events`, those that were restored from a checkpoint.
  uint64_t resumed = 0;
  uint64_t rows = 0;
  /// Of events' text, after unpacking.
  uint64_t bytes = 0;
  /// Taken in from producers and files, before unpacking.
  uint64_t input_bytes = 0;

  /// Groups in open windows, once for each worker that has seen them.
  uint64_t open_groups = 0;
  uint64_t state_bytes = 0;
  /// In spill files now, and written to them so far.
  uint64_t spill_bytes = 0;
  uint64_t spilled_bytes = 0;
  /// Windows that end at or before it have closed. Only on streams.
  std::optional<absl::Time> watermark;
  /// The end of the latest window that was emitted.
  std::optional<absl::Time> last_window_end;

  std::vector<WorkerCounters> workers;
  StageSeconds seconds;
};

}  // namespace weir
