#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "engine/group/plan.h"
#include "engine/group/table.h"

// Overlapping windows share most of their panes. Aligned blocks of 1, 4, 16... panes are merged
// once into a table that keeps them as its parts, and that stands for them until the first of them
// drops out. So a window merges a number of tables that grows with the logarithm of the overlap.

namespace weir {

/// Replaces those of a window's tables that later windows will also need together.
void CombinePanes(const Plan& plan, WindowIndex window, std::atomic<int64_t>* meter,
                  Tables& tables);

/// Adds the workers' own tables that `table` is, or stands for.
void AddPanes(const std::shared_ptr<Table>& table, Tables& panes);

}  // namespace weir
