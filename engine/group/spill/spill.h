#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "engine/group/spill/budget.h"
#include "engine/group/spill/large_groups.h"
#include "engine/group/spill/spill_files.h"
#include "engine/group/spill/spilled_table.h"

namespace weir {

/// Keeps an engine within its memory: writes tables to disk, and merges them back a part at a time.
/// Safe from any thread.
class Spill {
 public:
  using TakeTable = absl::FunctionRef<absl::Status(std::shared_ptr<Table>)>;

  Spill(const Plan& job_plan, const EngineOptions& options, int threads)
      : plan(job_plan),
        budget(plan, options, threads),
        files(options.disk, options.spill_directory),
        large_groups(plan, budget.group_bytes) {}

  enum class From : uint8_t {
    /// Their groups are still growing.
    kWorker,
    kClosed,
  };
  /// Writes tables as one run, and leaves them as they are.
  absl::StatusOr<std::shared_ptr<const Run>> Write(Tables tables, From from);
  absl::StatusOr<std::shared_ptr<const Run>> WriteBundle(const Table& bundle);

  /// One run of a worker's that holds what these do, with each key of a table once.
  absl::StatusOr<std::shared_ptr<const Run>> Compact(const Runs& runs);

  /// How many equal ranges of hashes to merge the tables in, and one of those.
  size_t RangeCount(std::span<const SpilledTable> tables) const;
  static HashRange Range(size_t index, size_t count);

  /// Merges the groups of `range`, and hands them to `take` by ascending hashes, in tables that fit
  /// Budget::range_bytes or hold one group. ResourceExhausted if a group of a finite run is over
  /// its limit.
  absl::Status Merge(std::span<const SpilledTable> tables, HashRange range, TakeTable take);

  const Plan& plan;
  const Budget budget;
  /// The tables that workers have given up.
  std::atomic<int64_t> closed_bytes = 0;
  SpillFiles files;
  LargeGroups large_groups;

 private:
  absl::Status Load(std::span<const SpilledTable> tables, HashRange range, size_t most_bytes,
                    Table& into) const;
  absl::Status MergeLarge(std::span<const SpilledTable> tables, uint32_t hash, TakeTable take);

  /// So that only one large group is in memory. Its holder never waits for a task that wants it.
  std::mutex large_mutex_;
};

}  // namespace weir
