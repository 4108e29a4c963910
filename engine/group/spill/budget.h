#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/group/plan.h"
#include "weir/engine.h"

namespace weir {

/// How EngineOptions::memory_bytes is shared out: half for the workers' tables, a quarter for
/// merging what was spilled, an eighth for the panes that overlapping windows keep, and the rest
/// for sorting and writing.
struct Budget {
  Budget(const Plan& plan, const EngineOptions& options, int threads);

  bool stream;
  /// Groups can leave straight from a bundle, without a table for each pane: see bundle.h.
  bool bundles_leave_whole;
  /// For each worker's tables.
  size_t worker_bytes;
  /// How many tables of few groups a worker of a finite run makes before it starts a bundle.
  size_t tables_before_bundle = SIZE_MAX;
  /// For each thread's part of a merge.
  size_t range_bytes;
  size_t backlog_bytes;
  /// For the read buffers of all sorted runs, and again for two batches of their groups.
  size_t output_bytes;
  size_t group_bytes;
  /// The most that spill files may hold after a worker has spilled, and after any write.
  uint64_t worker_spill_bytes;
  uint64_t spill_bytes;
};

}  // namespace weir
