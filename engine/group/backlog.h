#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/group/bundle.h"
#include "engine/group/spill/spill.h"
#include "engine/group/table_store.h"
#include "engine/group/window_grid.h"
#include "engine/group/window_groups.h"

namespace weir {

/// Which windows to take from a Backlog.
struct Release {
  /// Those that close before this one.
  WindowIndex before = kBeforeAllWindows;
  /// The windows from `fill_from` up to `fill_before` are taken even if they have no table.
  WindowIndex fill_from = kAfterAllWindows;
  WindowIndex fill_before = kBeforeAllWindows;
  /// They are not finished.
  bool early = false;
};

/// The tables that workers have given up, by the windows that they count towards, in the order of
/// the output: a window's rows when it closes, and further rows just before those of their epoch.
class Backlog {
 public:
  /// Which windows have left.
  struct Progress {
    WindowIndex closed_before = kBeforeAllWindows;
    WindowIndex next_to_fill = kBeforeAllWindows;
    /// Open windows of which some rows have left early.
    std::set<WindowIndex> flushed;
  };

  Backlog(Spill& spill, ThreadPool& pool, bool across_workers)
      : spill_(&spill), pool_(&pool), grid_(&spill.plan.grid), across_workers_(across_workers) {}

  absl::Status Add(const Holdings& holdings);
  /// Some of this window's events will never come.
  void MarkEarly(WindowIndex window) { early_.insert(window); }

  /// Replaces `wave` by the next few windows, or none. Only the last may be too large for memory.
  /// Call it inside a task of the pool.
  absl::Status Take(const Release& release, std::vector<WindowGroups>& wave);

  /// After a release's windows have been written: frees what they referred to, and spills the
  /// tables that later windows need if those are over their budget.
  absl::Status FinishRelease();

  /// Between releases: each of its groups once, as workers gave them up.
  struct Contents {
    Tables tables;
    SpilledTables spilled;
    SpilledQueue queued;
  };
  Contents contents() const;

  Progress progress;

 private:
  struct Turn {
    WindowIndex epoch;
    WindowIndex window;

    friend auto operator<=>(const Turn&, const Turn&) = default;
  };
  struct Due {
    Tables tables;
    SpilledTables spilled;
  };

  WindowIndex FirstToCount(Table::Id id) const;
  Due& DueAt(Table::Id id, WindowIndex window);
  void Queue(const std::shared_ptr<Table>& table, WindowIndex window);
  void Queue(SpilledTable table, WindowIndex window);
  absl::Status QueueSpilled(WindowIndex before);
  void QueueBundled();
  void HandOver(Turn turn, WindowGroups& window);
  void HandOverBundled(WindowIndex next_other, WindowGroups& window);

  Spill* spill_;
  ThreadPool* pool_;
  const WindowGrid* grid_;
  bool across_workers_;
  /// Each table waits at its next turn only, so memory does not grow with the overlap.
  std::map<Turn, Due> due_;
  /// Spilled tables whose turn is not near. There may be more than memory could list.
  SpilledQueue queued_;
  Tables bundles_;
  std::shared_ptr<BundledGroups> bundled_;
  std::set<WindowIndex> early_;
};

}  // namespace weir
