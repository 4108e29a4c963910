#include "engine/group/spill/budget.h"

#include <algorithm>

#include "scheduler/resources.h"

namespace weir {
namespace {

// Larger ranges only miss the cache more.
constexpr size_t kMostRangeBytes = size_t{64} << 20;
constexpr size_t kLeastRangeBytes = size_t{8} << 10;
constexpr size_t kLeastGroupBytes = size_t{1} << 20;

size_t MemoryBytes(const Plan& plan, const EngineOptions& options) {
  if (plan.Unsavable() != nullptr) return SIZE_MAX / 2;
  return MemoryBytesFor(options.memory_bytes);
}

}  // namespace

Budget::Budget(const Plan& plan, const EngineOptions& options, int threads)
    : stream(options.stream.value_or(plan.closing != Closing::kNothing)),
      bundles_leave_whole(options.merge && !plan.grid.overlapping() &&
                          options.output.format != OutputFormat::kPartials) {
  const size_t memory = MemoryBytes(plan, options);
  worker_bytes = memory / 2 / static_cast<size_t>(options.workers);
  if (plan.events.time && plan.closing == Closing::kNothing && !stream && options.merge) {
    tables_before_bundle = std::clamp<size_t>(worker_bytes / 4096, 2, 2048);
  }
  range_bytes =
      std::clamp(memory / 4 / static_cast<size_t>(threads), kLeastRangeBytes, kMostRangeBytes);
  backlog_bytes = memory / 8;
  output_bytes = memory / 8;
  // A stream's workers go on filling their half while the group is written.
  group_bytes = std::max(memory / (stream ? 4 : 2), kLeastGroupBytes);
  // A stream must be able to merge all that it has accepted, which writes it once more.
  const uint64_t most = options.max_spill_bytes.value_or(UINT64_MAX);
  worker_spill_bytes = stream ? most / 2 : most;
  spill_bytes = stream ? UINT64_MAX : most;
}

}  // namespace weir
