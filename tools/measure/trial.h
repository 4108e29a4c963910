#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "weir/counters.h"
#include "weir/engine.h"

namespace weir::measure {

/// One run of a job, from starting the engine to its last row.
struct Trial {
  double seconds = 0;
  Counters counters;

  double events_per_second() const { return static_cast<double>(counters.events) / seconds; }
  double bytes_per_second() const { return static_cast<double>(counters.bytes) / seconds; }
};

/// As --shard spells it.
std::string_view ShardName(ShardMode mode);

/// The options that change a job's speed.
struct WorkerSetting {
  int workers = 1;
  ShardMode shard = ShardMode::kBalanced;
  size_t block_bytes = EngineOptions().block_bytes;

  /// As the flags of `weir group`, without those that only repeat a default shard mode or size.
  std::string Flags() const;
  friend bool operator==(const WorkerSetting&, const WorkerSetting&) = default;
};

/// The runs of one setting.
class Trials {
 public:
  explicit Trials(const WorkerSetting& setting) : setting_(setting) {}

  void Add(Trial trial);

  const WorkerSetting& setting() const { return setting_; }
  size_t size() const { return by_time_.size(); }

  // Each of these needs at least one trial.

  /// The median, or the faster of the middle two.
  const Trial& typical() const { return by_time_[(by_time_.size() - 1) / 2]; }
  const Trial& fastest() const { return by_time_.front(); }
  const Trial& slowest() const { return by_time_.back(); }
  /// From the fastest run to the slowest, as a share of the typical one.
  double spread() const { return (slowest().seconds - fastest().seconds) / typical().seconds; }

  /// The setting and its figures, as the members of a JSON object.
  std::string JsonMembers() const;

 private:
  WorkerSetting setting_;
  std::vector<Trial> by_time_;
};

struct StageShare {
  std::string_view name;
  double share = 0;
};

/// Each stage's share of the time in all stages, in the order that events pass them.
std::vector<StageShare> StageShares(const StageSeconds& seconds);
double SerialShare(const StageSeconds& seconds);

}  // namespace weir::measure
