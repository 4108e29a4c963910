#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "engine/group/plan.h"
#include "engine/group/window_groups.h"
#include "scheduler/thread_pool.h"

// A table for each pane costs far more than the groups of a pane that has only a few. So a worker
// that meets very many such panes goes on in a bundle: one table for all panes, in which the pane
// is a further value at the end of each key. That needs panes that all close together: those of a
// finite run, or those of a stream that one block both fills and closes.

namespace weir {

/// The groups of some bundles, pane by pane, in order of appearance.
class BundledGroups {
 public:
  /// Call it inside a task of `pool`.
  BundledGroups(const Plan& plan, ThreadPool& pool, Tables bundles, bool preserve);
  BundledGroups(const Plan& plan, const Table& bundle);

  bool empty() const { return next_ == panes_.size(); }
  PaneIndex next_pane() const { return panes_[next_]; }
  size_t row_bytes() const { return merged_.row_bytes; }

  /// The groups of the next pane. They last as long as this.
  std::span<GroupRef> Take();
  /// The same, as a table of that pane.
  std::shared_ptr<Table> TakeTable();
  /// Makes `window` a series of as many of the panes before `end` as fit a run. False if none does.
  bool TakeSeries(PaneIndex end, WindowGroups& window);

 private:
  struct Ranked;

  void Allocate(size_t count);
  void Rank(std::span<const GroupRef> groups, std::span<Ranked> ranked) const;
  void List(std::span<const Ranked> ranked, size_t at);

  const Plan& plan_;
  WindowGroups merged_;
  Arena arena_;
  std::span<GroupRef> groups_;
  std::span<PaneIndex> panes_;
  size_t next_ = 0;
  KeyBuilder keys_;
};

/// Shows `visit` a bundle as a table for each of its panes, in their order.
absl::Status ForEachPane(const Plan& plan, const Table& bundle,
                         absl::FunctionRef<absl::Status(const Table&)> visit);

}  // namespace weir
