#include "tools/measure/bottleneck.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "tools/measure/figures.h"

namespace weir::measure {
namespace {

using Cause = Bottleneck::Cause;

constexpr double kHotWorkerLoad = 1.5;

struct Cost {
  Cause cause;
  double seconds;
  std::string_view remedy;
};

// Each cause's part of the elapsed time: what is spread over the workers counts once for all.
std::array<Cost, 5> ElapsedCosts(const StageSeconds& stages, double workers) {
  const double serial_read = std::clamp(stages.serial - stages.write, 0.0, stages.read);
  return {{
      {Cause::kReading, serial_read + (stages.read - serial_read) / workers,
       "Workers read a plain file in parallel; a pipe or a compressed file has one reader."},
      {Cause::kMerge, stages.merge / workers,
       "Workers hold the same groups. --shard key gives each group to one of them."},
      {Cause::kOutput, stages.encode / workers + stages.write,
       "That is finishing and encoding rows. --having and --limit leave fewer."},
      {Cause::kDecoding, (stages.decode + stages.select) / workers,
       "That spreads over the workers, so more cores would help."},
      {Cause::kGrouping, (stages.key + stages.fold) / workers,
       "That spreads over the workers; fewer groups or sketches would make it cheaper."},
  }};
}

}  // namespace

std::string_view Bottleneck::name() const {
  static constexpr std::array<std::string_view, 6> kNames{"reading",    "a hot key", "the merge",
                                                          "the output", "decoding",  "grouping"};
  return kNames[static_cast<size_t>(cause)];
}

std::optional<double> HotKeyShare(const Trials& trials) {
  uint64_t most = 0;
  uint64_t all = 0;
  for (const WorkerCounters& worker : trials.typical().counters.workers) {
    most = std::max(most, worker.events);
    all += worker.events;
  }
  if (trials.setting().shard != ShardMode::kKey || all == 0) return std::nullopt;
  const double share = static_cast<double>(most) / static_cast<double>(all);
  return share * trials.setting().workers >= kHotWorkerLoad ? std::optional(share) : std::nullopt;
}

Bottleneck FindBottleneck(const Trials& trials, double input_wait_seconds) {
  const Trial& trial = trials.typical();
  if (input_wait_seconds > trial.seconds) {
    return {Cause::kReading,
            fmt::format("The sample took {} to arrive and {} to group, so its disk or pipe sets "
                        "the pace.",
                        Seconds(input_wait_seconds), Seconds(trial.seconds))};
  }
  if (const std::optional<double> share = HotKeyShare(trials)) {
    return {Cause::kHotKey, fmt::format("One of {} workers folds {} of the events. --shard "
                                        "balanced spreads a key over all of them.",
                                        trials.setting().workers, Percent(*share))};
  }
  const auto costs = ElapsedCosts(trial.counters.seconds, trials.setting().workers);
  const Cost* largest = costs.data();
  double total = 0;
  for (const Cost& cost : costs) {
    total += cost.seconds;
    if (cost.seconds > largest->seconds) largest = &cost;
  }
  return {largest->cause,
          fmt::format("It takes {} of the time. {}",
                      Percent(total > 0 ? largest->seconds / total : 0), largest->remedy)};
}

}  // namespace weir::measure
