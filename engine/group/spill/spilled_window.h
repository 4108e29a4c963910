#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "engine/group/merge.h"
#include "engine/group/spill/spill.h"
#include "engine/group/window_groups.h"
#include "scheduler/thread_pool.h"

// A window of which some tables were spilled. Call these inside a task of the pool.

namespace weir {

/// Whether LoadSpilled() may be called.
bool FitsMemory(const Spill& spill, const WindowGroups& window);
/// Replaces its spilled tables by tables in memory.
absl::Status LoadSpilled(Spill& spill, const MergeOptions& options, WindowGroups& window);

/// Merges a window of any size: each range of hashes by itself, in parallel, into a run of chosen
/// rows. Those are merged in turn, and handed to `write` in batches, of which there is at least
/// one. `failure` is as ChooseRows() gives.
absl::Status MergeOnDisk(Spill& spill, const MergeOptions& options, ThreadPool& pool,
                         WindowGroups window, std::string& failure,
                         absl::FunctionRef<absl::Status(const WindowGroups&)> write);

}  // namespace weir
