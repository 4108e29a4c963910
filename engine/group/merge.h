#pragma once

#include "engine/group/plan.h"
#include "engine/group/window_groups.h"
#include "scheduler/thread_pool.h"

namespace weir {

struct MergeOptions {
  /// Otherwise only each worker's own tables are merged.
  bool across_workers = true;
  /// The tables will be used again, so they must not change.
  bool preserve = false;
};

void SortByPlace(std::span<KeyTable::Item> items);

/// The merge stage: joins the groups of one key in the window's tables, in parallel by partition,
/// and lists the result in order of first appearance. Call it inside a task of `pool`.
void MergeWindow(const Plan& plan, const MergeOptions& options, ThreadPool& pool,
                 WindowGroups& window);

}  // namespace weir
