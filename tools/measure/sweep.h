#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/measure/trial.h"

namespace weir::measure {

/// What to try. Each list starts with the choice to keep unless another is clearly faster.
struct SweepPlan {
  std::vector<int> workers;
  std::vector<ShardMode> shards;
  std::vector<size_t> block_bytes;
  int repeats = 1;
};

/// The powers of two below `most`, the counts halfway between them, and `most`.
std::vector<int> WorkerCountsUpTo(int most);

using TrialRunner = std::function<absl::StatusOr<Trial>(const WorkerSetting&)>;

/// Tries each worker count with each shard mode, and then the other block sizes with the pair that
/// Recommend() picks. Settings take turns, so that a drift in the machine's speed hits them alike,
/// and a first run that is not counted warms the caches.
absl::StatusOr<std::vector<Trials>> Sweep(const SweepPlan& plan, const TrialRunner& run);

}  // namespace weir::measure
