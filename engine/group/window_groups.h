#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "engine/group/spill/spilled_table.h"
#include "engine/group/table.h"
#include "weir/aggregator.h"
#include "weir/arena.h"

namespace weir {

/// A group whose states are final.
struct GroupRef {
  static GroupRef To(const char* entry, Place place, int worker) {
    return {std::bit_cast<uint64_t>(entry), static_cast<uint16_t>(worker), place};
  }
  const char* entry() const { return std::bit_cast<const char*>(uint64_t{address}); }

  uint64_t address : 48;
  uint64_t worker : 16;
  Place place;
};

/// What the rows of one turn of a window have in common.
struct WindowLabel {
  WindowIndex window = 0;
  /// It has not closed yet.
  bool early = false;
  /// It has had a turn before.
  bool further = false;
  /// It is reported even if it has no rows.
  bool filled = false;
};

/// As many as one task should take.
inline constexpr size_t kGroupsInRun = 16384;

/// One window on its way out; or some consecutive rows of one that is too large for memory; or a
/// series of small ones that have nothing to merge or choose.
struct WindowGroups : WindowLabel {
  Tables tables;
  SpilledTables spilled;
  bool has_first_row = true;
  bool has_last_row = true;

  /// Its rows in order, in runs of about kGroupsInRun or fewer. None is empty.
  absl::InlinedVector<std::span<GroupRef>, 1> runs;
  /// For a series: the window of each row of its one run, ascending from `window`.
  std::span<const WindowIndex> series;
  /// About how much state a row has.
  size_t row_bytes = 0;
  /// What `runs` and merged states need. Each arena is for one task.
  std::vector<std::unique_ptr<Arena>> arenas;

  WindowIndex last_window() const { return series.empty() ? window : series.back(); }
  Arena& NewArena() { return *arenas.emplace_back(std::make_unique<Arena>()); }
  void DropEmptyRuns() {
    runs.erase(std::remove_if(runs.begin(), runs.end(), [](auto run) { return run.empty(); }),
               runs.end());
  }
};

}  // namespace weir
