#include "tools/measure/sweep.h"

#include <bit>
#include <span>
#include <utility>

#include "engine/common/status_macros.h"
#include "tools/measure/recommendation.h"

namespace weir::measure {
namespace {

absl::Status RunInTurns(std::span<Trials> settings, int repeats, const TrialRunner& run) {
  for (int round = 0; round < repeats; ++round) {
    for (Trials& trials : settings) {
      WEIR_ASSIGN_OR_RETURN(Trial trial, run(trials.setting()));
      trials.Add(std::move(trial));
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<int> WorkerCountsUpTo(int most) {
  std::vector<int> counts;
  for (unsigned count = 1; static_cast<int>(count) < most;) {
    counts.push_back(static_cast<int>(count));
    count += count == 1 ? 1 : std::bit_floor(count) / 2;
  }
  counts.push_back(most);
  return counts;
}

absl::StatusOr<std::vector<Trials>> Sweep(const SweepPlan& plan, const TrialRunner& run) {
  std::vector<Trials> results;
  for (const int workers : plan.workers) {
    for (const ShardMode shard : plan.shards) {
      results.emplace_back(WorkerSetting{workers, shard, plan.block_bytes.front()});
      if (workers == 1) break;  // one worker gets every event in any mode
    }
  }
  WEIR_RETURN_IF_ERROR(run(results.back().setting()).status());
  WEIR_RETURN_IF_ERROR(RunInTurns(results, plan.repeats, run));

  WorkerSetting setting = results[Recommend(results).chosen].setting();
  const size_t first_new = results.size();
  for (const size_t bytes : std::span(plan.block_bytes).subspan(1)) {
    setting.block_bytes = bytes;
    results.emplace_back(setting);
  }
  WEIR_RETURN_IF_ERROR(RunInTurns(std::span(results).subspan(first_new), plan.repeats, run));
  return results;
}

}  // namespace weir::measure
