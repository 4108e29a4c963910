#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "engine/group/table.h"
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
  explicit Backlog(const WindowGrid& grid) : grid_(&grid) {}

  void Add(const Tables& tables);

  /// The next few windows, or none.
  std::vector<WindowGroups> Take(const Release& release);

 private:
  struct Turn {
    WindowIndex epoch;
    WindowIndex window;

    friend auto operator<=>(const Turn&, const Turn&) = default;
  };

  void Queue(const std::shared_ptr<Table>& table, WindowIndex window);

  const WindowGrid* grid_;
  /// Each table waits at its next turn only, so memory does not grow with the overlap.
  std::map<Turn, Tables> due_;
  /// Open windows of which some rows have left early.
  std::set<WindowIndex> flushed_;
  WindowIndex next_to_fill_ = kBeforeAllWindows;
};

}  // namespace weir
