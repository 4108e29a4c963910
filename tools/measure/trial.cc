#include "tools/measure/trial.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/common/text.h"
#include "tools/measure/figures.h"

namespace weir::measure {
namespace {

double TotalSeconds(const StageSeconds& s) {
  return s.read + s.decode + s.select + s.key + s.fold + s.merge + s.encode + s.write;
}

double ShareOf(double part, const StageSeconds& seconds) {
  return part > 0 ? part / std::max(part, TotalSeconds(seconds)) : 0;
}

}  // namespace

std::string_view ShardName(ShardMode mode) {
  if (mode == ShardMode::kKey) return "key";
  return mode == ShardMode::kRoundRobin ? "round-robin" : "balanced";
}

std::string WorkerSetting::Flags() const {
  const WorkerSetting usual;
  std::string flags = Concat("--workers ", workers);
  if (shard != usual.shard) flags += Concat(" --shard ", ShardName(shard));
  if (block_bytes != usual.block_bytes) flags += Concat(" --block-size ", ByteSize(block_bytes));
  return flags;
}

void Trials::Add(Trial trial) {
  const auto slower = std::find_if(by_time_.begin(), by_time_.end(),
                                   [&](const Trial& each) { return each.seconds > trial.seconds; });
  by_time_.insert(slower, std::move(trial));
}

std::string Trials::JsonMembers() const {
  return fmt::format(
      R"("workers":{},"shard":"{}","block_bytes":{},"events_per_second":{:.0f},)"
      R"("bytes_per_second":{:.0f},"seconds":{{"fastest":{:.6f},"median":{:.6f},"slowest":{:.6f}}})",
      setting_.workers, ShardName(setting_.shard), setting_.block_bytes,
      typical().events_per_second(), typical().bytes_per_second(), fastest().seconds,
      typical().seconds, slowest().seconds);
}

std::vector<StageShare> StageShares(const StageSeconds& seconds) {
  std::vector<StageShare> shares{{"read", seconds.read},     {"decode", seconds.decode},
                                 {"select", seconds.select}, {"key", seconds.key},
                                 {"fold", seconds.fold},     {"merge", seconds.merge},
                                 {"encode", seconds.encode}, {"write", seconds.write}};
  for (StageShare& stage : shares) stage.share = ShareOf(stage.share, seconds);
  return shares;
}

double SerialShare(const StageSeconds& seconds) { return ShareOf(seconds.serial, seconds); }

}  // namespace weir::measure
